#pragma once

#include <type_traits>
#include <utility>

namespace pkgward {

template <typename Signature>
class FunctionRef;

// Borrows a callable for the length of a call, as C++26's std::function_ref does. It may be empty.
template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  FunctionRef() = default;
  template <typename Callable>
    requires(!std::is_same_v<Callable, FunctionRef> && std::is_invocable_v<const Callable&, Arguments...>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* borrowed, Arguments... arguments) {
          return static_cast<Result>((*static_cast<const Callable*>(borrowed))(std::forward<Arguments>(arguments)...));
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Arguments... arguments) const { return call_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_ = nullptr;
  Result (*call_)(const void*, Arguments...) = nullptr;
};

}  // namespace pkgward
