// A borrowed callable. Unlike std::function it never allocates, and unlike a template parameter it has its
// caller compiled only once.
#pragma once

namespace maniera {

template <class... Arguments>
class FunctionRef {
 public:
  /// `function` must outlive this.
  template <class Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* stored, Arguments... arguments) {
          (*static_cast<const Function*>(stored))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void* function, Arguments...);
};

}  // namespace maniera
