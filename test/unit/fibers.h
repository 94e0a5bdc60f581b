// Processes that take turns on one thread, and atomics that may hand the turn over.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

namespace snowflake::testing {

// Its body is dropped where it stands, as a crash or an ereport would, so it may own nothing.
class Fiber {
 public:
  // Asked before each shared read or write: whether to hand the turn over.
  static inline std::function<bool()> preempts;

  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // The body never returns.
  void start(std::function<void()> body) {
    body_ = std::move(body);
    getcontext(&context_);
    context_.uc_stack = {stack_.data(), 0, stack_.size()};
    makecontext(
        &context_, [] { running_->body_(); }, 0);
  }

  void resume() {
    running_ = this;
    swapcontext(&scheduler_, &context_);
    running_ = nullptr;
  }

  static void yield() { swapcontext(&running_->context_, &scheduler_); }

  static void step() {
    if (running_ != nullptr && preempts()) yield();
  }

 private:
  static inline Fiber* running_ = nullptr;
  static inline ucontext_t scheduler_;

  std::function<void()> body_;
  std::vector<char> stack_ = std::vector<char>(size_t{32} * 1024);
  ucontext_t context_{};
};

template <typename T>
class SteppedAtomic {
 public:
  T load() const { return step(); }
  operator T() const { return load(); }
  void store(T value, std::memory_order /*order*/ = {}) { step() = value; }
  SteppedAtomic& operator=(T value) {
    store(value);
    return *this;
  }
  T exchange(T value) { return std::exchange(step(), value); }
  T operator+=(T amount) { return step() += amount; }
  T operator++() { return *this += 1; }

  bool compare_exchange_strong(T& expected, T desired) {
    const bool is_expected = std::exchange(expected, step()) == value_;
    if (is_expected) value_ = desired;
    return is_expected;
  }
  bool compare_exchange_weak(T& expected, T desired) {
    return compare_exchange_strong(expected, desired);
  }

 private:
  T& step() const {
    Fiber::step();
    return value_;
  }

  mutable T value_{};
};

}  // namespace snowflake::testing
