/* OpenMP's routines for a team that always has one thread, under their C and Fortran names. */
#include <omp.h>
#include <time.h>

#define WEAK __attribute__((weak))

#define QUERY(type, name, value)           \
    WEAK type name(void) { return value; } \
    WEAK type name##_(void) { return value; }
/* A wish for more threads, which an implementation may decline. */
#define WISH(name)              \
    WEAK void name(int wish) {} \
    WEAK int name##_(int *wish) { return 0; }
#define AT_LEVEL(name, value)                                    \
    WEAK int name(int level) { return level == 0 ? value : -1; } \
    WEAK int name##_(int *level) { return name(*level); }
#define LOCKING(name, type, effect)        \
    WEAK void name(type *lock) { effect; } \
    WEAK int name##_(type *lock) { return name(lock), 0; }
#define TESTING(name, type, result)              \
    WEAK int name(type *lock) { return result; } \
    WEAK int name##_(type *lock) { return name(lock); }

static double seconds(int (*read)(clockid_t, struct timespec *)) {
    struct timespec time;
    read(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

QUERY(int, omp_get_num_threads, 1)
QUERY(int, omp_get_max_threads, 1)
QUERY(int, omp_get_thread_limit, 1)
QUERY(int, omp_get_thread_num, 0)
QUERY(int, omp_get_num_procs, 1)
QUERY(int, omp_in_parallel, 0)
QUERY(int, omp_in_final, 0)
QUERY(int, omp_get_dynamic, 0)
QUERY(int, omp_get_nested, 0)
QUERY(int, omp_get_cancellation, 0)
QUERY(int, omp_get_level, 0)
QUERY(int, omp_get_active_level, 0)
QUERY(int, omp_get_max_active_levels, 0)
QUERY(int, omp_get_num_places, 0)
QUERY(int, omp_get_place_num, -1)
QUERY(int, omp_get_num_devices, 0)
QUERY(int, omp_get_default_device, 0)
QUERY(int, omp_is_initial_device, 1)
QUERY(int, omp_get_num_teams, 1)
QUERY(int, omp_get_team_num, 0)
QUERY(omp_proc_bind_t, omp_get_proc_bind, omp_proc_bind_false)
QUERY(double, omp_get_wtime, seconds(clock_gettime))
QUERY(double, omp_get_wtick, seconds(clock_getres))

WISH(omp_set_num_threads)
WISH(omp_set_dynamic)
WISH(omp_set_nested)
WISH(omp_set_max_active_levels)
WISH(omp_set_default_device)

AT_LEVEL(omp_get_ancestor_thread_num, 0)
AT_LEVEL(omp_get_team_size, 1)

static omp_sched_t schedule = omp_sched_static;
static int chunk;

WEAK void omp_set_schedule(omp_sched_t kind, int size) { schedule = kind, chunk = size; }
WEAK void omp_get_schedule(omp_sched_t *kind, int *size) { *kind = schedule, *size = chunk; }
WEAK int omp_set_schedule_(omp_sched_t *kind, int *size) { return omp_set_schedule(*kind, *size), 0; }
WEAK int omp_get_schedule_(omp_sched_t *kind, int *size) { return omp_get_schedule(kind, size), 0; }

LOCKING(omp_init_lock, omp_lock_t, lock->depth = 0)
LOCKING(omp_destroy_lock, omp_lock_t, )
LOCKING(omp_set_lock, omp_lock_t, lock->depth = 1)
LOCKING(omp_unset_lock, omp_lock_t, lock->depth = 0)
TESTING(omp_test_lock, omp_lock_t, lock->depth ? 0 : ++lock->depth)
LOCKING(omp_init_nest_lock, omp_nest_lock_t, lock->depth = 0)
LOCKING(omp_destroy_nest_lock, omp_nest_lock_t, )
LOCKING(omp_set_nest_lock, omp_nest_lock_t, lock->depth++)
LOCKING(omp_unset_nest_lock, omp_nest_lock_t, lock->depth--)
TESTING(omp_test_nest_lock, omp_nest_lock_t, ++lock->depth)
