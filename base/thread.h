#pragma once

#include <functional>
#include <thread>

namespace egret {

// A new thread that blocks every signal, so that they all reach the main thread.
std::thread thread_without_signals(std::function<void()> work);

}  // namespace egret
