// Wasm unwinds without first looking for a handler, so an exception that nothing catches would leave
// the rank unseen. This surrounds main, so that std::terminate says what was thrown.
#include <exception>

extern "C" int __real___main_void();

extern "C" int __wrap___main_void() {
    try {
        return __real___main_void();
    } catch (...) {
        std::terminate();
    }
}
