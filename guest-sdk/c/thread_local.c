/* Registers the destructor of a C++ thread_local. A rank's only thread ends when the program does. */
int __cxa_atexit(void (*destructor)(void *), void *object, void *library);

int __cxa_thread_atexit(void (*destructor)(void *), void *object, void *library) {
    return __cxa_atexit(destructor, object, library);
}
