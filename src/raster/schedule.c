/* Shares a draw's items and bins among threads; see worker.h. One lock guards all that is decided here.
 *
 * A thread draws a bin when there is one, and otherwise runs an item. No step needs a particular thread, or all of
 * them. The oldest running item can always go on: the last free chunk is kept for it, and whatever it has committed is
 * ready for a pass, which frees chunks again. */
#include "base/number.h"
#include "raster/worker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PASS_CHUNKS = 192,     /* at most, */
    CHUNKS_PER_THREAD = 4, /* with these more, and as many again for the items that run beside it */
    MOST_CHUNKS = 1024,
    PASS_BYTES_PER_THREAD = 2 << 20, /* at least */
    RECORD_BYTES_PER_TILE_BYTE = 4,
    LAYERED_BINS = 1 << 14,
    PAGE = 4096,
    HUGE_PAGE = 2 << 20,
};

#define NO_ITEM UINT64_MAX

typedef struct filled_chunk {
    uint64_t item;
    uint32_t offset, size, run_count;
} filled_chunk;

typedef struct bin {
    uint32_t end, count; /* of its runs in the pass; the count is 0 unless it waits there */
} bin;

/* The offsets of a thread's own parts. */
typedef struct thread_memory {
    size_t source, kernel, front, tile, size;
} thread_memory;

typedef struct schedule {
    tiler tiler;
    _Alignas(64) pthread_mutex_t lock;
    pthread_cond_t changed;
    tiler_worker *workers;
    uint32_t worker_count;
    char *threads_memory;
    thread_memory parts;

    uint64_t next_item;
    bool has_no_more_items;
    uint32_t starving; /* threads that wait for a chunk */

    uint32_t *free;
    filled_chunk *filled; /* in the order of drawing; those of the pass come first */
    uint32_t free_count, filled_count, in_pass, pass_chunks;

    bin *bins;
    bin_run *runs;       /* of the pass, by bin */
    uint32_t *busy_bins; /* of the pass */
    uint32_t busy_count, started, finished;
} schedule;

bool tiler_stopped(const tiler_worker *worker)
{
    return __atomic_load_n(&worker->tiler->stop, __ATOMIC_RELAXED);
}

void tiler_run_kernel(tiler_worker *worker, const stage_kernel *kernel, const void *parameters, uint32_t groups)
{
    if (!groups)
        return;
    const uint64_t address = (uintptr_t)parameters;
    const rf_float_mode mode = rf_float_mode_enter(kernel->layout.flush);
    kernel->code(kernel->arguments, worker->kernel_scratch, worker->kernel_scratch + kernel->layout.shared_size,
                 &worker->tiler->stop, 0, groups, (uint32_t)address, (uint32_t)(address >> 32));
    rf_float_mode_leave(mode);
}

/* ---- Passes. The lock is held. ---- */

static uint64_t oldest_item(const schedule *s)
{
    uint64_t oldest = NO_ITEM;
    for (uint32_t i = 0; i < s->worker_count; i++)
        oldest = RF_MIN(oldest, s->workers[i].item);
    return oldest;
}

static const bin_run *runs_of(const schedule *s, const filled_chunk *chunk)
{
    return (const void *)(s->tiler.chunks + chunk->offset + chunk->size);
}

/* Puts each bin's runs together, so that whoever draws it can fetch ahead. Returns how many bins have any. It needs no
 * lock: the chunks of the pass stay where they are in the list. */
static uint32_t sort_runs(schedule *s, uint32_t chunks)
{
    uint32_t busy = 0, total = 0;
    for (const filled_chunk *chunk = s->filled; chunk < s->filled + chunks; chunk++)
        for (const bin_run *run = runs_of(s, chunk), *end = run + chunk->run_count; run < end; run++)
            if (!s->bins[run->bin].count++)
                s->busy_bins[busy++] = run->bin;
    for (uint32_t i = 0; i < busy; i++) {
        s->bins[s->busy_bins[i]].end = total;
        total += s->bins[s->busy_bins[i]].count;
    }
    for (const filled_chunk *chunk = s->filled; chunk < s->filled + chunks; chunk++)
        for (const bin_run *run = runs_of(s, chunk), *end = run + chunk->run_count; run < end; run++)
            s->runs[s->bins[run->bin].end++] = *run;
    return busy;
}

static void end_pass(schedule *s)
{
    for (uint32_t i = s->in_pass; i-- > 0;)
        s->free[s->free_count++] = s->filled[i].offset;
    s->filled_count -= s->in_pass;
    memmove(s->filled, s->filled + s->in_pass, s->filled_count * sizeof *s->filled);
    s->in_pass = s->busy_count = s->started = s->finished = 0;
    pthread_cond_broadcast(&s->changed);
}

/* A small pass finds its records in the cache, but each pass loads the tiles that it touches. So the more tiles a chunk
 * reaches, the more records a pass waits for. */
static bool is_worth_a_pass(const schedule *s, uint32_t chunks)
{
    uint64_t bytes = 0, most_runs = 0;
    for (uint32_t i = 0; i < chunks; i++) {
        bytes += s->filled[i].size;
        most_runs = RF_MAX(most_runs, s->filled[i].run_count);
    }
    const uint64_t for_tiles = most_runs * s->tiler.draw->plan->tile_bytes * RECORD_BYTES_PER_TILE_BYTE;
    return chunks >= s->pass_chunks || bytes >= RF_MAX(for_tiles, (uint64_t)PASS_BYTES_PER_THREAD * s->worker_count);
}

static bool start_pass(schedule *s)
{
    if (s->in_pass)
        return false;
    const uint64_t oldest = oldest_item(s);
    uint32_t ready = 0;
    while (ready < s->filled_count && s->filled[ready].item <= oldest)
        ready++;
    const bool is_last = s->has_no_more_items && oldest == NO_ITEM;
    if (!ready || !(s->starving || is_last || is_worth_a_pass(s, ready)))
        return false;
    s->in_pass = ready;
    pthread_mutex_unlock(&s->lock);
    const uint32_t busy = sort_runs(s, ready);
    pthread_mutex_lock(&s->lock);
    s->busy_count = busy;
    if (!busy)
        end_pass(s);
    pthread_cond_broadcast(&s->changed);
    return true;
}

/* Does one piece of a pass, if there is any to do. */
static bool help(tiler_worker *worker)
{
    schedule *s = worker->schedule;
    if (s->started == s->busy_count)
        return start_pass(s);
    bin *b = &s->bins[s->busy_bins[s->started++]];
    const bin taken = *b;
    b->count = 0;
    pthread_mutex_unlock(&s->lock);
    tile_draw_bin(worker, s->runs + taken.end - taken.count, taken.count);
    pthread_mutex_lock(&s->lock);
    if (++s->finished == s->busy_count)
        end_pass(s);
    return true;
}

static void help_or_wait(tiler_worker *worker)
{
    if (!help(worker))
        pthread_cond_wait(&worker->schedule->changed, &worker->schedule->lock);
}

/* ---- What an item calls ---- */

static bool may_take_chunk(const tiler_worker *worker)
{
    const schedule *s = worker->schedule;
    return s->free_count > 1 || (s->free_count && worker->item == oldest_item(s));
}

uint32_t schedule_take_chunk(tiler_worker *worker)
{
    schedule *s = worker->schedule;
    pthread_mutex_lock(&s->lock);
    s->starving++;
    while (!tiler_stopped(worker) && !may_take_chunk(worker))
        help_or_wait(worker);
    s->starving--;
    const uint32_t chunk = tiler_stopped(worker) ? 0 : s->free[--s->free_count];
    pthread_mutex_unlock(&s->lock);
    return chunk;
}

void schedule_commit_chunk(tiler_worker *worker, uint32_t chunk, uint32_t size, uint32_t run_count)
{
    schedule *s = worker->schedule;
    pthread_mutex_lock(&s->lock);
    uint32_t at = s->filled_count++;
    for (; at && s->filled[at - 1].item > worker->item; at--)
        s->filled[at] = s->filled[at - 1];
    s->filled[at] = (filled_chunk){worker->item, chunk, size, run_count};
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
}

void tiler_wait_for_turn(tiler_worker *worker)
{
    schedule *s = worker->schedule;
    pthread_mutex_lock(&s->lock);
    while (!tiler_stopped(worker) && worker->item != oldest_item(s))
        help_or_wait(worker);
    pthread_mutex_unlock(&s->lock);
}

/* ---- Threads ---- */

static void run_item(tiler_worker *worker, void *scratch)
{
    schedule *s = worker->schedule;
    const tiler_source *source = &s->tiler.draw->source;
    s->has_no_more_items = !source->claim(source->context, scratch);
    if (s->has_no_more_items)
        return;
    worker->item = s->next_item++;
    pthread_mutex_unlock(&s->lock);
    source->run(source->context, scratch, worker);
    if (worker->front)
        front_end_item(worker);
    pthread_mutex_lock(&s->lock);
    worker->item = NO_ITEM;
    pthread_cond_broadcast(&s->changed);
}

static void work(void *context, uint32_t thread)
{
    schedule *s = context;
    tiler_worker *worker = &s->workers[thread];
    char *memory = s->threads_memory + thread * s->parts.size;
    const rf_float_mode mode = rf_float_mode_enter(false);
    memset(memory + s->parts.source, 0, s->tiler.draw->source.scratch_size);
    worker->kernel_scratch = memory + s->parts.kernel;
    if (s->tiler.draw->plan) {
        worker->front = (void *)(memory + s->parts.front);
        worker->tile = (void *)(memory + s->parts.tile);
        front_begin(worker);
        tile_begin(worker);
    }
    pthread_mutex_lock(&s->lock);
    while (!tiler_stopped(worker)) {
        if (help(worker))
            continue;
        if (!s->has_no_more_items)
            run_item(worker, memory + s->parts.source);
        else if (s->filled_count || oldest_item(s) != NO_ITEM)
            pthread_cond_wait(&s->changed, &s->lock);
        else
            break;
    }
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    rf_float_mode_leave(mode);
}

static void tick(void *context)
{
    tiler *t = &((schedule *)context)->tiler;
    if (t->draw->should_stop(t->draw->context))
        __atomic_store_n(&t->stop, 1, __ATOMIC_RELAXED);
}

/* ---- Memory ---- */

/* The first page of a block holds its size, and so no chunk has the offset 0. */
struct tiler_memory {
    _Atomic(size_t *) block;
};

static void free_memory(void *memory)
{
    free(atomic_load(&((tiler_memory *)memory)->block));
}

tiler_memory *tiler_memory_create(rf_job *job)
{
    tiler_memory *memory = RF_NEW(job, tiler_memory, 1);
    rf_defer(job, free_memory, memory);
    return memory;
}

static size_t *borrow_block(rf_job *job, tiler_memory *memory, size_t size)
{
    size_t *block = atomic_exchange(&memory->block, NULL);
    if (block && *block >= size)
        return block;
    free(block);
    size = rf_align_up(size, HUGE_PAGE);
    block = aligned_alloc(HUGE_PAGE, size);
    if (!block)
        rf_fail(job, RF_ERR_MEMORY, "cannot allocate %zu bytes to draw in", size);
    /* Small draws stay in the first chunks, and would only pay to have a huge page cleared. */
    if (size > HUGE_PAGE)
        madvise((char *)block + HUGE_PAGE, size - HUGE_PAGE, MADV_HUGEPAGE);
    *block = size;
    return block;
}

static size_t add_part(thread_memory *parts, size_t size)
{
    const size_t offset = parts->size;
    parts->size += rf_align_up(size, PAGE);
    return offset;
}

static thread_memory lay_out_thread(const tiler *t)
{
    const tiler_draw *draw = t->draw;
    const size_t for_pixels = RF_MAX(stage_scratch_size(&draw->early_tests), stage_scratch_size(&draw->shader));
    thread_memory parts = {0};
    parts.source = add_part(&parts, draw->source.scratch_size);
    parts.kernel = add_part(&parts, RF_MAX(draw->source.kernel_scratch_size, for_pixels));
    parts.front = add_part(&parts, draw->plan ? front_size(t) : 0);
    parts.tile = add_part(&parts, draw->plan ? tile_size(t) : 0);
    return parts;
}

/* An ordered view is shared by the layers, so then they share their bins too. */
static void lay_out_bins(tiler *t)
{
    const tiler_draw *draw = t->draw;
    if (!draw->plan)
        return;
    t->tiles_across = (draw->width + PIXEL_TILE_SIDE - 1) / PIXEL_TILE_SIDE;
    t->tiles_in_layer = t->tiles_across * ((draw->height + PIXEL_TILE_SIDE - 1) / PIXEL_TILE_SIDE);
    const uint32_t room = draw->plan->is_ordered ? 1 : LAYERED_BINS / RF_MAX(t->tiles_in_layer, 1u);
    t->binned_layers = RF_MAX(RF_MIN(draw->layers, room), 1u);
    t->bin_count = t->tiles_in_layer * t->binned_layers;
    t->record_bytes = draw->plan->primitive_bytes + draw->plan->copy_count * STAGE_ROW;
}

bool tiler_run(rf_job *job, const tiler_draw *draw, pool *threads, uint32_t thread_count, tiler_memory *memory)
{
    schedule s = {.tiler.draw = draw, .worker_count = thread_count};
    lay_out_bins(&s.tiler);
    s.parts = lay_out_thread(&s.tiler);
    s.pass_chunks = RF_MIN(PASS_CHUNKS + CHUNKS_PER_THREAD * thread_count, MOST_CHUNKS / 2u);
    s.free_count = RF_MIN(s.pass_chunks + CHUNKS_PER_THREAD * thread_count, (uint32_t)MOST_CHUNKS);
    s.free = RF_NEW(job, uint32_t, s.free_count);
    s.filled = RF_NEW(job, filled_chunk, s.free_count);
    s.bins = RF_NEW(job, bin, s.tiler.bin_count);
    s.busy_bins = RF_NEW(job, uint32_t, s.tiler.bin_count);
    s.workers = RF_NEW(job, tiler_worker, thread_count);
    for (uint32_t i = 0; i < s.free_count; i++)
        s.free[i] = PAGE + (s.free_count - 1 - i) * TILER_CHUNK_BYTES;
    for (uint32_t i = 0; i < thread_count; i++)
        s.workers[i] = (tiler_worker){.tiler = &s.tiler, .schedule = &s, .item = NO_ITEM};

    const size_t chunks_end = PAGE + (size_t)s.free_count * TILER_CHUNK_BYTES;
    const size_t threads_end = chunks_end + thread_count * s.parts.size;
    const size_t most_runs = (size_t)s.free_count * RF_MIN(s.tiler.bin_count, TILER_CHUNK_BYTES / sizeof(bin_run));
    size_t *block = borrow_block(job, memory, threads_end + most_runs * sizeof(bin_run));
    s.runs = (void *)((char *)block + threads_end);
    s.tiler.chunks = (char *)block;
    s.threads_memory = s.tiler.chunks + chunks_end;
    pthread_mutex_init(&s.lock, NULL);
    pthread_cond_init(&s.changed, NULL);
    const bool ran = pool_run(threads, &(pool_task){work, tick, &s, thread_count});
    pthread_cond_destroy(&s.changed);
    pthread_mutex_destroy(&s.lock);
    free(atomic_exchange(&memory->block, block));
    if (!ran)
        rf_fail(job, RF_ERR_MEMORY, "cannot start a thread");
    return !s.tiler.stop;
}
