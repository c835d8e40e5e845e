/* Adds what WASI's header leaves out. */
#include_next <sys/socket.h>
#ifndef GANGWAY_SYS_SOCKET_H
#define GANGWAY_SYS_SOCKET_H
__BEGIN_DECLS

#define SO_REUSEADDR 2
#define SOMAXCONN 128

int socket(int, int, int);
int bind(int, const struct sockaddr *, socklen_t);
int connect(int, const struct sockaddr *, socklen_t);
int listen(int, int);
int getsockname(int, struct sockaddr *, socklen_t *);
int setsockopt(int, int, int, const void *, socklen_t);

__END_DECLS
#endif
