/*
 * An allocator that wastes little of a rank's 4 GiB; libc's rounds each block up to a power of two.
 * Weak, so that a program may bring its own.
 *
 * A block is a word that holds its size, then the user's bytes, aligned to 16. A free block also
 * has links to others of its size class, and ends with its size again, so that neighbours merge.
 * The heap ends with the header of an empty block that is never free.
 */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

enum { HEADER = 4, GRAIN = 16, PAGE = 65536, IN_USE = 1, AFTER_FREE = 2 };
/* Without the last page, every address in the heap and its end fit in 32 bits. */
enum { MAX_PAGES = 65535 };
enum { EXACT_BELOW = 512, CLASSES = 128, MAX_TRIES = 32 };

typedef struct block {
    size_t word;
    struct block *next, *previous;
} block;

static block *classes[CLASSES];
static uint32_t occupied[CLASSES / 32];
static block *end;

static size_t size_of(const block *b) { return b->word & -GRAIN; }
static block *offset(const void *from, size_t bytes) { return (block *)((uintptr_t)from + bytes); }
static block *after(const block *b) { return offset(b, size_of(b)); }
static size_t *footer_before(const block *b) { return (size_t *)b - 1; }
static size_t free_before(const block *b) { return b->word & AFTER_FREE ? *footer_before(b) : 0; }
static uintptr_t memory_end(void) { return __builtin_wasm_memory_size(0) * PAGE; }
static uint64_t size_for(uint64_t bytes) { return (bytes + HEADER + GRAIN - 1) / GRAIN * GRAIN; }

/* One class for each small size, then four for each power of two. */
static unsigned class_of(size_t size) {
    if (size < EXACT_BELOW)
        return size / GRAIN;
    unsigned power = 31 - __builtin_clzl(size);
    return EXACT_BELOW / GRAIN + 4 * (power - __builtin_ctz(EXACT_BELOW)) + (size >> (power - 2) & 3);
}

static void delist(block *b) {
    unsigned class = class_of(size_of(b));
    if (b->next)
        b->next->previous = b->previous;
    if (b->previous)
        b->previous->next = b->next;
    else if (!(classes[class] = b->next))
        occupied[class / 32] &= ~(1u << class % 32);
}

static void release(block *b) {
    size_t size = size_of(b), before = free_before(b);
    block *next = after(b);
    if (!(next->word & IN_USE)) {
        delist(next);
        size += size_of(next);
    }
    if (before)
        delist(b = offset(b, -before));
    b->word = size += before;
    *footer_before(after(b)) = size;
    after(b)->word |= AFTER_FREE;

    unsigned class = class_of(size);
    b->previous = NULL;
    if ((b->next = classes[class]))
        b->next->previous = b;
    classes[class] = b;
    occupied[class / 32] |= 1u << class % 32;
}

static void claim(block *b) {
    delist(b);
    b->word |= IN_USE;
    after(b)->word &= ~AFTER_FREE;
}

/* Cuts a block that is in use in two, and gives the second. */
static block *split(block *b, size_t size) {
    block *rest = offset(b, size);
    rest->word = (size_of(b) - size) | IN_USE;
    b->word = size | b->word % GRAIN;
    return rest;
}

static void *trim(block *b, size_t size) {
    if (size_of(b) > size)
        release(split(b, size));
    return offset(b, HEADER);
}

static block *find(size_t size) {
    unsigned class = class_of(size), tries = 0;
    for (block *b = classes[class]; b && tries++ < MAX_TRIES; b = b->next)
        if (size_of(b) >= size)
            return b;
    for (class++; class < CLASSES; class = (class | 31) + 1)
        if (occupied[class / 32] >> class % 32)
            return classes[class + __builtin_ctz(occupied[class / 32] >> class % 32)];
    return NULL;
}

static int is_heap_last(void) { return end && (uintptr_t)end + HEADER == memory_end(); }

static void *refuse(void) {
    static const char message[] =
        "gangway: an allocation failed, since it would pass the limit of 4 GiB for each rank\n";
    static int said;
    if (!said++)
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    /* This cannot succeed, and tells the host what to blame if the rank now fails. */
    __builtin_wasm_memory_grow(0, MAX_PAGES + 1);
    errno = ENOMEM;
    return NULL;
}

/* Makes the heap end with a free block of at least `size`, and gives it. */
static block *grow(uint64_t size) {
    /* After someone else's sbrk, the heap goes on in a new stretch. */
    int adjoins = is_heap_last();
    size_t spare = adjoins ? free_before(end) : 0;
    if (spare >= size)
        return offset(end, -spare);
    uint64_t pages = (size - spare + (adjoins ? 0 : GRAIN) + PAGE - 1) / PAGE;
    if (pages + __builtin_wasm_memory_size(0) > MAX_PAGES)
        return refuse();
    size_t first_page = __builtin_wasm_memory_grow(0, pages);
    if (first_page == SIZE_MAX) {
        errno = ENOMEM;
        return NULL;
    }
    block *added = adjoins ? end : (block *)(first_page * PAGE + GRAIN - HEADER);
    end = (block *)(memory_end() - HEADER);
    end->word = IN_USE;
    added->word |= (uintptr_t)end - (uintptr_t)added;
    release(added);
    return offset(added, -spare);
}

static void *allocate(uint64_t bytes) {
    uint64_t size = size_for(bytes);
    block *b = size <= SIZE_MAX ? find(size) : NULL;
    if (!b && !(b = grow(size)))
        return NULL;
    claim(b);
    return trim(b, size);
}

WEAK void *malloc(size_t bytes) { return allocate(bytes); }

WEAK void free(void *bytes) {
    if (!bytes)
        return;
    block *b = offset(bytes, -HEADER);
    /* Freed twice, or never allocated. */
    if (!(b->word & IN_USE))
        abort();
    b->word &= ~IN_USE;
    release(b);
}

WEAK size_t malloc_usable_size(void *bytes) {
    return bytes ? size_of(offset(bytes, -HEADER)) - HEADER : 0;
}

WEAK void *calloc(size_t count, size_t each) {
    /* New pages cost nothing until touched, and are zero but for the links and footer of a block. */
    uintptr_t untouched = memory_end() + 2 * GRAIN;
    void *bytes = allocate((uint64_t)count * each);
    if (!bytes)
        return NULL;
    size_t touched = untouched - (uintptr_t)bytes;
    memset(bytes, 0, touched < count * each ? touched : count * each);
    *footer_before(after(offset(bytes, -HEADER))) = 0;
    return bytes;
}

WEAK void *realloc(void *old, size_t bytes) {
    if (!old)
        return allocate(bytes);
    block *b = offset(old, -HEADER), *next = after(b);
    uint64_t size = size_for(bytes);
    if (size <= size_of(b))
        return trim(b, size);
    size_t spare = next->word & IN_USE ? 0 : size_of(next);
    int is_last = offset(next, spare) == end && is_heap_last();
    if (size <= size_of(b) + spare || is_last) {
        if (is_last && !grow(size - size_of(b)))
            return NULL;
        claim(next);
        b->word += size_of(next);
        return trim(b, size);
    }
    void *moved = allocate(bytes);
    if (moved) {
        memcpy(moved, old, size_of(b) - HEADER);
        release(b);
    }
    return moved;
}

WEAK void *reallocarray(void *old, size_t count, size_t each) {
    return (uint64_t)count * each > SIZE_MAX ? refuse() : realloc(old, count * each);
}

WEAK void *aligned_alloc(size_t alignment, size_t bytes) {
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= GRAIN)
        return allocate(bytes);
    void *room = allocate((uint64_t)bytes + alignment);
    if (!room)
        return NULL;
    block *lead = offset(room, -HEADER), *b = lead;
    size_t gap = -(uintptr_t)room & (alignment - 1);
    if (gap) {
        b = split(lead, gap);
        release(lead);
    }
    return trim(b, size_for(bytes));
}

WEAK int posix_memalign(void **result, size_t alignment, size_t bytes) {
    if (alignment < sizeof(void *))
        return EINVAL;
    void *aligned = aligned_alloc(alignment, bytes);
    if (!aligned)
        return errno;
    *result = aligned;
    return 0;
}

WEAK void *memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }
WEAK void *valloc(size_t bytes) { return aligned_alloc(PAGE, bytes); }
