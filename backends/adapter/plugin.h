// Builds the C table of a backend from a C++ class, and keeps exceptions from crossing it.
//
//   class Session {
//     static void ListVariants(opcert_host& host);
//     Session(opcert_host& host, std::string_view variant);
//     std::unique_ptr<Kernel> Create(const kernels::Problem&, const opcert_call&);
//   };
//   Kernel has Run(const kernels::Problem&, const opcert_call&), and may have a Reshape like it.
#pragma once

#include <memory>
#include <string_view>

#include "backends/adapter/read_problem.h"

namespace opcert::adapter {

template <class Action>
opcert_status Guarded(opcert_host* host, Action action) noexcept {
  try {
    action();
    return OPCERT_OK;
  } catch (const InvalidCall& error) {
    return opcert_refuse(host, OPCERT_INVALID, error.what());
  } catch (const kernels::Unsupported& error) {
    return opcert_refuse(host, OPCERT_UNSUPPORTED, error.what());
  } catch (const kernels::CanaryHit& error) {
    return opcert_refuse(host, OPCERT_MEMORY, error.what());
  } catch (const kernels::DeviceLost& error) {
    return opcert_refuse(host, OPCERT_LOST, error.what());
  } catch (const std::exception& error) {
    return opcert_refuse(host, OPCERT_ERROR, error.what());
  }
}

template <class Session>
class Plugin {
 public:
  static opcert_backend Table(const char* name) {
    return {sizeof(opcert_backend),
            OPCERT_ABI_VERSION,
            name,
            List,
            Open,
            Close,
            Create,
            Reshape,
            Run,
            Destroy};
  }

 private:
  struct Op {
    Session& session;
    kernels::Problem problem;
    decltype(std::declval<Session&>().Create(problem, opcert_call{})) kernel;
  };

  static opcert_status List(opcert_host* host) {
    return Guarded(host, [&] { Session::ListVariants(*host); });
  }

  static opcert_status Open(opcert_host* host, const char* variant, void** session) {
    return Guarded(host, [&] { *session = new Session(*host, variant); });
  }

  static void Close(void* session) { delete static_cast<Session*>(session); }

  static opcert_status Create(void* session, const opcert_call* call, void** created) {
    return Guarded(call->host, [&] {
      auto op = std::make_unique<Op>(Op{*static_cast<Session*>(session), ReadProblem(*call)});
      op->kernel = op->session.Create(op->problem, *call);
      *created = op.release();
    });
  }

  static opcert_status Reshape(void* created, const opcert_call* call) {
    return Guarded(call->host, [&] {
      Op& op = *static_cast<Op*>(created);
      op.problem = ReadProblem(*call);
      if constexpr (requires { op.kernel->Reshape(op.problem, *call); }) {
        op.kernel->Reshape(op.problem, *call);
      } else {
        op.kernel = op.session.Create(op.problem, *call);
      }
    });
  }

  static opcert_status Run(void* created, const opcert_call* call) {
    return Guarded(call->host, [&] {
      Op& op = *static_cast<Op*>(created);
      BindBuffers(*call, op.problem);
      op.kernel->Run(op.problem, *call);
    });
  }

  static void Destroy(void* op) { delete static_cast<Op*>(op); }
};

}  // namespace opcert::adapter
