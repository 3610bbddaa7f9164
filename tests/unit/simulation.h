/*
 * The sender's policy and protocols against a simulated queue, link and server, in virtual time.
 * A test brings the lines and the store. The rest is here: files, joins, expiry, outages, restarts.
 */
#pragma once

#include "unit.h"

#include <inttypes.h>

#include "send/policy/policy.h"

#define START HOUR
#define WALL_OFFSET (20000 * DAY) /* from the monotonic clock */
#define TIMEOUT (30 * SECOND)
#define COMPRESSION 10

enum fault {
    NO_FAULT,
    DOWN,
    BUSY,
    BROKEN,
    LOSES_REPLIES,
    REFUSES_ALL,
    FAULT_COUNT,
};

struct file {
    struct batch batch;
    uint32_t *points;
    bool locked;
};

struct answer {
    int status; /* 0 for none */
    char text[300];
    int64_t retry_after;
    enum http_outcome outcome;
};

/* What the driver keeps for one of the policy's jobs. */
struct request {
    int64_t started;
    int64_t due; /* 0 if none is under way */
    struct answer answer;
    struct request_body body;
    struct buf text;
    struct buf points; /* the number of each line, as a uint32_t */
};

struct world;

struct store_model {
    const char *url;
    void (*make_point)(struct world *world, uint32_t number);
    void (*add_line)(const struct world *world, uint32_t number, struct buf *out);

    /* `request->body` is encoded unless the job is sent whole. */
    size_t (*request_size)(struct world *world, const struct job *job, struct request *request);
    struct answer (*write)(struct world *world, const struct job *job, struct request *request);
    void (*check_fate)(struct world *world, uint32_t number, enum fate fate);
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by meaning
struct world {
    const struct store_model *model;
    uint64_t seed;
    uint64_t random;
    bool ordered;
    double sequence_share; /* of the files */
    int64_t latency;
    int64_t jitter;
    double bandwidth; /* bytes a second on the wire */
    size_t size_limit;
    size_t line_size;
    size_t file_lines;
    int64_t file_interval;
    double error_share;
    bool has_outages;
    enum fault last_fault; /* the last kind of outage that it has */
    bool has_crashes;      /* some restarts are not clean */
    int64_t max_age;       /* 0 for none */
    const char *spool_dir; /* for the protocol's own file; may be NULL */

    int64_t now;
    enum fault fault;
    int64_t fault_ends;
    int64_t outage_time;
    int64_t link_free_at;
    uint32_t point_count;
    bool making_sequence; /* the file that is being published is in sequence */
    struct file *files;
    size_t file_count, file_capacity;
    bool stale;
    struct endpoint *endpoint;
    struct protocol_session session;
    struct policy policy;
    struct request requests[POLICY_JOBS];

    struct tally fates;
    uint64_t expired, file_total, request_total, byte_total;
    size_t max_parallel, last_size;
    bool was_behind;
};

#define check(world, condition)                                                \
    do {                                                                       \
        if (!(condition))                                                      \
            print_error("seed %" PRIu64 ", at %" PRId64 " s\n", (world)->seed, \
                        (world)->now / SECOND);                                \
        assert_true(condition);                                                \
    } while (0)

/* How many worlds to try: STATSPOOL_SEEDS, or `usual`. */
uint64_t seed_count(uint64_t usual);

uint64_t next_random(struct world *world);
double uniform(struct world *world);

/* As likely to be near `low` as near `high`, on a logarithmic scale. */
double between(struct world *world, double low, double high);

/* Seeds a world; starts it, once its members are set; and checks its counts and frees it. */
void world_seed(struct world *world);
void world_begin(struct world *world);
void world_end(struct world *world);

/* Queues a file of `file_lines` new points; or one of points that exist, which it takes. */
void publish(struct world *world);
void add_file(struct world *world, uint32_t *points, size_t count, int64_t time, bool in_sequence);

/* Does the steps that are due, and returns the time of the next step or reply. */
int64_t run_steps(struct world *world);
void deliver_replies(struct world *world);

/* Replaces the sender. A crash leaves its files as they are, and counts nothing. */
void restart_sender(struct world *world, bool crash);

/* Publishes a file at each interval for `duration`, and sends meanwhile. */
void run_for(struct world *world, int64_t duration);

/* Runs with no new data until the queue is empty, which must take no longer than `limit`. */
void drain(struct world *world, int64_t limit);

enum queue_state world_state(const struct world *world);
