#include "archive/format/numbers.h"

#include <endian.h>

enum {
    GROUP_SIZE = 16, /* numbers that share a width, so that a spike widens only its neighbours */
    WORD_BITS = 64,
    HALF_WORD_BITS = 32,
};

void pack_bytes(struct buf *out, struct span bytes)
{
    pack_unsigned(out, bytes.length);
    buf_add_span(out, bytes);
}

struct span unpack_bytes(struct unpacker *in)
{
    const uint64_t length = unpack_unsigned(in);

    if (length > in->rest.length) {
        in->failed = true;
        return span_of("");
    }
    const struct span bytes = {in->rest.data, length};
    in->rest = span_after(in->rest, length);
    return bytes;
}

static unsigned bit_length(uint64_t number)
{
    return number == 0 ? 0 : WORD_BITS - (unsigned)__builtin_clzll(number);
}

static uint64_t common_divisor(uint64_t one, uint64_t other)
{
    while (other != 0) {
        const uint64_t rest = one % other;
        one = other;
        other = rest;
    }
    return one;
}

/* `word` has the `used` bits that do not fill a byte yet. */
struct bit_writer {
    struct buf *out;
    uint64_t word;
    unsigned used;
};

static inline void put_half_word(struct bit_writer *writer, uint64_t bits, unsigned width)
{
    const uint64_t word = writer->word | bits << writer->used;
    const uint64_t stored = htole64(word);
    const unsigned bytes = (writer->used + width) / 8;

    memcpy(buf_room(writer->out, sizeof stored), &stored, sizeof stored);
    writer->out->length += bytes;
    writer->word = word >> (8 * bytes);
    writer->used = (writer->used + width) % 8;
}

static inline void put_bits(struct bit_writer *writer, uint64_t bits, unsigned width)
{
    put_half_word(writer, bits & UINT32_MAX, MIN(width, HALF_WORD_BITS));
    if (width > HALF_WORD_BITS)
        put_half_word(writer, bits >> HALF_WORD_BITS, width - HALF_WORD_BITS);
}

static unsigned group_width(const int64_t *numbers, size_t count)
{
    uint64_t all = 0;

    for (size_t i = 0; i < count; i++)
        all |= (uint64_t)numbers[i];
    return bit_length(all);
}

static void pack_groups(struct buf *out, const int64_t *numbers, size_t count, unsigned widest)
{
    struct bit_writer writer = {out};
    size_t bits = 0;

    for (size_t first = 0; first < count; first += GROUP_SIZE) {
        const size_t size = MIN(count - first, GROUP_SIZE);
        bits += bit_length(widest) + size * group_width(numbers + first, size);
    }
    pack_unsigned(out, (bits + 7) / 8);
    for (size_t first = 0; first < count; first += GROUP_SIZE) {
        const size_t size = MIN(count - first, GROUP_SIZE);
        const unsigned width = group_width(numbers + first, size);
        put_bits(&writer, width, bit_length(widest));
        for (size_t i = 0; width > 0 && i < size; i++)
            put_bits(&writer, (uint64_t)numbers[first + i], width);
    }
    if (writer.used > 0)
        buf_add_char(out, (char)writer.word);
}

/* Whether the differences, less their `lowest`, take fewer bits than the numbers less theirs. */
static bool prefers_differences(const int64_t *numbers, size_t count, int64_t lowest,
                                int64_t *lowest_difference)
{
    size_t plain_bits = 0;
    size_t difference_bits = 0;

    *lowest_difference = INT64_MAX;
    for (size_t i = 1; i < count; i++)
        *lowest_difference =
            MIN(*lowest_difference, wrapping_difference(numbers[i], numbers[i - 1]));
    for (size_t i = 1; i < count; i++) {
        const uint64_t number = (uint64_t)numbers[i];
        plain_bits += bit_length(number - (uint64_t)lowest);
        difference_bits +=
            bit_length(number - (uint64_t)numbers[i - 1] - (uint64_t)*lowest_difference);
    }
    return difference_bits < plain_bits;
}

void pack_numbers(struct buf *out, int64_t *numbers, size_t count)
{
    int64_t base = numbers[0];
    int64_t highest = base;
    int64_t lowest_difference = 0;
    uint64_t divisor = 0;

    for (size_t i = 1; i < count; i++) {
        base = MIN(base, numbers[i]);
        highest = MAX(highest, numbers[i]);
    }
    if (base == highest) {
        pack_unsigned(out, 0);
        pack_signed(out, base);
        return;
    }
    const int64_t first = numbers[0];
    const bool has_differences = prefers_differences(numbers, count, base, &lowest_difference);
    if (has_differences) {
        for (size_t i = count - 1; i > 0; i--)
            numbers[i] = wrapping_difference(numbers[i], numbers[i - 1]);
        numbers[0] = base = lowest_difference;
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] = wrapping_difference(numbers[i], base);
        if (divisor != 1)
            divisor = common_divisor((uint64_t)numbers[i], divisor);
    }
    for (size_t i = 0; divisor > 1 && i < count; i++)
        numbers[i] = (int64_t)((uint64_t)numbers[i] / divisor);

    const unsigned widest = group_width(numbers, count);
    pack_unsigned(out, widest << 1 | (has_differences ? 1 : 0));
    pack_signed(out, base);
    if (has_differences)
        pack_signed(out, first);
    if (widest > 0) {
        pack_unsigned(out, divisor);
        pack_groups(out, numbers, count, widest);
    }
}

void unpack_numbers(struct unpacker *in, struct number_reader *reader)
{
    const uint64_t head = unpack_unsigned(in);

    in->failed = in->failed || head >> 1 > WORD_BITS;
    *reader = (struct number_reader){.has_differences = (head & 1) != 0,
                                     .widest = (uint8_t)MIN(head >> 1, WORD_BITS)};
    reader->base = (uint64_t)unpack_signed(in);
    if (reader->has_differences)
        reader->previous = (uint64_t)unpack_signed(in) - reader->base;
    if (reader->widest > 0) {
        reader->divisor = unpack_unsigned(in);
        reader->bits = unpack_bytes(in);
    }
}

static inline uint64_t take_half_word(struct number_reader *reader, unsigned width)
{
    const size_t byte = reader->position / 8;
    const size_t shift = reader->position % 8;
    uint64_t word = 0;

    if (byte + sizeof word <= reader->bits.length)
        memcpy(&word, reader->bits.data + byte, sizeof word);
    else if (byte < reader->bits.length)
        memcpy(&word, reader->bits.data + byte, reader->bits.length - byte);
    reader->position += width;
    return le64toh(word) >> shift & ((UINT64_C(1) << width) - 1);
}

uint64_t number_next_packed(struct number_reader *reader)
{
    if (reader->left == 0) {
        const uint64_t width = take_half_word(reader, bit_length(reader->widest));
        reader->width = (uint8_t)MIN(width, reader->widest);
        reader->left = GROUP_SIZE;
    }
    reader->left--;
    const unsigned width = reader->width;
    const uint64_t low = take_half_word(reader, MIN(width, HALF_WORD_BITS));

    if (width <= HALF_WORD_BITS)
        return low;
    return low | take_half_word(reader, width - HALF_WORD_BITS) << HALF_WORD_BITS;
}
