/* Every header of libc includes this one. It adds the inner names that glibc's would bring. */
#include_next <features.h>
#ifndef GANGWAY_FEATURES_H
#define GANGWAY_FEATURES_H

typedef __INT8_TYPE__ __int8_t;
typedef __INT16_TYPE__ __int16_t;
typedef __INT32_TYPE__ __int32_t;
typedef __INT64_TYPE__ __int64_t;
typedef __UINT8_TYPE__ __uint8_t;
typedef __UINT16_TYPE__ __uint16_t;
typedef __UINT32_TYPE__ __uint32_t;
typedef __UINT64_TYPE__ __uint64_t;
typedef __INT64_TYPE__ __off_t, __off64_t, __time_t;
typedef int __pid_t;

#define __WORDSIZE 32

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

#endif
