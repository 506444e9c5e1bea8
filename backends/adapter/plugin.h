// Builds the C table of a backend from a C++ class, and keeps exceptions from crossing it.
//
//   class Session {
//     static void ListVariants(opcert_host& host);
//     Session(opcert_host& host, std::string_view variant);
//     std::unique_ptr<Kernel> Create(const kernels::Problem&, const opcert_call&);
//     RequestKernel Prepare(const kernels::Request&, const opcert_call&);  // Optional.
//   };
//   Kernel has Run(const kernels::Problem&, const opcert_call&), and may have a Reshape like it.
//   Prepare sees the data of constants alone, and is called again for a reshape.
//   A Session with a member kCopiesViews gets dense, separate tensors, whatever the call has,
//   except in kernels::Elementwise.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "backends/adapter/dense_call.h"
#include "backends/adapter/read_problem.h"
#include "backends/adapter/read_request.h"

namespace opcert::adapter {

// Runs a library op. It gets the request anew, with the data of every tensor.
using RequestKernel = std::function<void(const kernels::Request&, const opcert_call&)>;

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
    DenseConstants constants;
    kernels::Problem problem;
    decltype(std::declval<Session&>().Create(problem, opcert_call{})) kernel;
    // In place of those two, for a library op.
    RequestReader read_request = nullptr;
    RequestKernel request_kernel;
  };

  static constexpr bool kHasRequests = requires { &Session::Prepare; };

  // False if the call is not of a library op that the session may have.
  static bool Prepare(Op& op, const opcert_call& call) {
    if constexpr (kHasRequests) {
      op.read_request = FindRequestReader(call.op);
      if (op.read_request) op.request_kernel = op.session.Prepare(op.read_request(call), call);
    }
    return op.read_request != nullptr;
  }

  // Calls step(call) with the tensors that the session's kernels can take.
  template <class Step>
  static void Present(Op& op, const opcert_call& call, bool runs, Step step) {
    constexpr bool kCopies = requires { Session::kCopiesViews; };
    if (!kCopies || TakesViews(call.op)) return step(call);
    const DenseCall dense(call, op.constants);
    step(dense.Call());
    if (runs) dense.ScatterOutputs();
  }

  static opcert_status List(opcert_host* host) {
    return Guarded(host, [&] { Session::ListVariants(*host); });
  }

  static opcert_status Open(opcert_host* host, const char* variant, void** session) {
    return Guarded(host, [&] { *session = new Session(*host, variant); });
  }

  static void Close(void* session) { delete static_cast<Session*>(session); }

  static opcert_status Create(void* session, const opcert_call* call, void** created) {
    return Guarded(call->host, [&] {
      auto op = std::make_unique<Op>(Op{*static_cast<Session*>(session)});
      Present(*op, *call, false, [&](const opcert_call& given) {
        if (Prepare(*op, given)) return;
        op->problem = ReadProblem(given);
        op->kernel = op->session.Create(op->problem, given);
      });
      *created = op.release();
    });
  }

  static opcert_status Reshape(void* created, const opcert_call* call) {
    return Guarded(call->host, [&] {
      Op& op = *static_cast<Op*>(created);
      Present(op, *call, false, [&](const opcert_call& given) {
        if (Prepare(op, given)) return;
        op.problem = ReadProblem(given);
        if constexpr (requires { op.kernel->Reshape(op.problem, given); }) {
          op.kernel->Reshape(op.problem, given);
        } else {
          op.kernel = op.session.Create(op.problem, given);
        }
      });
    });
  }

  static opcert_status Run(void* created, const opcert_call* call) {
    return Guarded(call->host, [&] {
      Op& op = *static_cast<Op*>(created);
      Present(op, *call, true, [&](const opcert_call& given) {
        if (op.read_request) return op.request_kernel(op.read_request(given), given);
        BindBuffers(given, op.problem);
        op.kernel->Run(op.problem, given);
      });
    });
  }

  static void Destroy(void* op) { delete static_cast<Op*>(op); }
};

}  // namespace opcert::adapter
