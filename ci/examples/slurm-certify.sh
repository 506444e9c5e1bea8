#!/usr/bin/env bash
# Certifies a backend on a Slurm array, then merges the shards into FOLDER/certificate.
#   slurm-certify.sh BACKEND PROFILE FOLDER [SHARDS]
# FOLDER must be on a shared file system. Run it again to finish what a time limit cut short.
#SBATCH --cpus-per-task=4
#SBATCH --time=30
#SBATCH --requeue
set -euo pipefail

case ${1:-} in
  --shard)
    exec opcert certify --backend "$2" --profile "$3" --seed "$(cat "$4/seed")" --resume \
      --shard "$SLURM_ARRAY_TASK_ID/$5" --out "$4/shard-$SLURM_ARRAY_TASK_ID" \
      --jobs "$SLURM_CPUS_PER_TASK"
    ;;
  --merge) exec opcert merge "$2"/shard-* --out "$2/certificate" ;;
esac

backend=${1:?give a backend} profile=${2:?give a profile} folder=${3:?give a folder} shards=${4:-8}
mkdir -p "$folder"
[[ -s $folder/seed ]] || od -An -N4 -tu4 /dev/urandom | tr -d ' ' >"$folder/seed"

array=$(sbatch --parsable --array="1-$shards" "$0" --shard "$backend" "$profile" "$folder" "$shards")
# afterany, since a shard with failed checks exits with 1 and still belongs in the verdict.
sbatch --dependency="afterany:${array%%;*}" "$0" --merge "$folder"
