// cuBLAS, cuDNN and NCCL are loaded on first use: linked, they would cost every run on the CPU a long start
// and hundreds of megabytes, and the program would not start where they are missing.
#pragma once

#include <dlfcn.h>

#include <string>

#include "maniera/core/error.hpp"

/// A member that calls the library's function of this name, and fails unless that returns success.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration's name.
#define MANIERA_LIBRARY_CALL(function) \
  Call<decltype(::function)> function { library, #function }
// NOLINTEND(bugprone-macro-parentheses)

namespace maniera::cuda {

class Library {
 public:
  /// `describer` names the function that turns a status into text.
  Library(const std::string& file, const char* describer) : Library(file, describer, open(file)) {}
  Library(std::string file, const char* describer, void* handle) : file_(std::move(file)), handle_(handle) {
    if (handle_ == nullptr)
      fail(ErrorKind::device, "cannot load ", file_, " (", dlerror(),
           "); install it, or add its folder to LD_LIBRARY_PATH");
    describe_ = find<const char*(int)>(describer);
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    require(address != nullptr, ErrorKind::device, file_, " lacks ", name);
    return reinterpret_cast<Function*>(address);
  }

  void check(int status, const char* call) const {
    if (status != 0) fail(ErrorKind::device, "error in ", call, ": ", describe_(status));
  }

 private:
  static void* open([[maybe_unused]] const std::string& file) {
#if defined(MANIERA_EMULATED)
    return dlopen(nullptr, RTLD_NOW);  // The test doubles are in the program itself.
#else
    for (const char* folder :
         {"", MANIERA_CUDA_FOLDER "/", MANIERA_CUDNN_FOLDER "/", MANIERA_NCCL_FOLDER "/"}) {
      if (void* handle = dlopen((folder + file).c_str(), RTLD_NOW)) return handle;
    }
    return nullptr;
#endif
  }

  std::string file_;
  void* handle_ = nullptr;
  const char* (*describe_)(int) = nullptr;
};

template <class Function>
struct Call {
  const Library& library;
  const char* name;
  Function* unchecked = library.find<Function>(name);

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): C takes any array as void*.
    library.check(unchecked(arguments...), name);
  }
};

}  // namespace maniera::cuda
