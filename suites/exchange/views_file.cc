#include "suites/exchange/views_file.h"

#include <nlohmann/json.hpp>

#include "generators/views/places.h"
#include "suites/report/files.h"

namespace opcert {

void WriteViews(const Case& test, const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "views.json";
  const Signature signature = test.Describe();
  const std::vector<Place> places = PlacesOf(*test.kind, test.params, signature);
  if (places.empty()) {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    return;
  }
  nlohmann::ordered_json file = {{"format", 1}};
  for (size_t i = 0; i < places.size(); ++i) {
    file["tensors"][std::string(TensorAt(signature, i).name)] = {
        {"buffer", TensorAt(signature, places[i].buffer.value_or(i)).name},
        {"offset", places[i].offset},
        {"strides", places[i].strides}};
  }
  WriteFile(path, file.dump(1) + "\n");
}

}  // namespace opcert
