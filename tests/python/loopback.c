// Preloaded, it holds to 127.0.0.1 a server that would listen on every interface, as Ray's do.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG given, socklen_t length) {
  const struct sockaddr* address = given.__sockaddr__;
  struct sockaddr_in four;
  struct sockaddr_in6 six;
  if (address->sa_family == AF_INET && length == sizeof four) {
    four = *given.__sockaddr_in__;
    if (four.sin_addr.s_addr == htonl(INADDR_ANY)) four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = (const struct sockaddr*)&four;
  } else if (address->sa_family == AF_INET6 && length == sizeof six) {
    six = *given.__sockaddr_in6__;
    if (IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr)) inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
    address = (const struct sockaddr*)&six;
  }
  return (int)syscall(SYS_bind, socket, address, length);
}
