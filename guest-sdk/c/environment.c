/* Starts a main that also takes the environment. Linked only if there is no other kind. */
extern char **environ;

int main_with_environment(int argc, char **argv, char **envp) __asm__("main");

int __main_argc_argv(int argc, char **argv) {
    return main_with_environment(argc, argv, environ);
}
