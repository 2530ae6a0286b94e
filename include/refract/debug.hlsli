/* printf and assert for HLSL 2021. Stock DXC compiles them, and `refract run` prints them on every device.
 *
 *     printf("thread %u has %.2f\n", id.x, colour);
 *     assert(index < count);
 *
 * Messages go to the buffer below, which the command binds by itself; a shader with a root signature of its own must
 * list it. NDEBUG turns assert off. A format is a string literal of up to 247 ASCII characters, with up to eight
 * arguments: scalars or vectors, of 32 numbers in all. */
#ifndef REFRACT_DEBUG_HLSLI
#define REFRACT_DEBUG_HLSLI

/* Two words count the messages and the failed assertions. Each message then has 640 bytes, zeroed beforehand: the line
 * of an assertion or 0, the count of numbers, 248 bytes of text, and for each number its type and 64 bits. */
RWByteAddressBuffer rf_log : register(u0, space9000);

enum { RF_LOG_UINT, RF_LOG_INT, RF_LOG_FLOAT, RF_LOG_DOUBLE, RF_LOG_CONTINUES = 16 };

/* HLSL lets the characters of a string be compared, in a template, but not converted. */
template <typename T> uint rf_character(T c)
{
    uint result = 63; /* a question mark; the rest is free of branches, which DXC folds much faster */
#define RF_CODE(known, code) result ^= (uint)(c == known) * (code ^ 63u);
    RF_CODE('\0', 0) RF_CODE('\n', 10) RF_CODE('\t', 9) RF_CODE(' ', 32) RF_CODE('!', 33) RF_CODE('"', 34) RF_CODE('#', 35)
    RF_CODE('$', 36) RF_CODE('%', 37) RF_CODE('&', 38) RF_CODE('\'', 39) RF_CODE('(', 40) RF_CODE(')', 41)
    RF_CODE('*', 42) RF_CODE('+', 43) RF_CODE(',', 44) RF_CODE('-', 45) RF_CODE('.', 46) RF_CODE('/', 47)
    RF_CODE('0', 48) RF_CODE('1', 49) RF_CODE('2', 50) RF_CODE('3', 51) RF_CODE('4', 52) RF_CODE('5', 53)
    RF_CODE('6', 54) RF_CODE('7', 55) RF_CODE('8', 56) RF_CODE('9', 57) RF_CODE(':', 58) RF_CODE(';', 59)
    RF_CODE('<', 60) RF_CODE('=', 61) RF_CODE('>', 62) RF_CODE('?', 63) RF_CODE('@', 64) RF_CODE('A', 65)
    RF_CODE('B', 66) RF_CODE('C', 67) RF_CODE('D', 68) RF_CODE('E', 69) RF_CODE('F', 70) RF_CODE('G', 71)
    RF_CODE('H', 72) RF_CODE('I', 73) RF_CODE('J', 74) RF_CODE('K', 75) RF_CODE('L', 76) RF_CODE('M', 77)
    RF_CODE('N', 78) RF_CODE('O', 79) RF_CODE('P', 80) RF_CODE('Q', 81) RF_CODE('R', 82) RF_CODE('S', 83)
    RF_CODE('T', 84) RF_CODE('U', 85) RF_CODE('V', 86) RF_CODE('W', 87) RF_CODE('X', 88) RF_CODE('Y', 89)
    RF_CODE('Z', 90) RF_CODE('[', 91) RF_CODE('\\', 92) RF_CODE(']', 93) RF_CODE('^', 94) RF_CODE('_', 95)
    RF_CODE('`', 96) RF_CODE('a', 97) RF_CODE('b', 98) RF_CODE('c', 99) RF_CODE('d', 100) RF_CODE('e', 101)
    RF_CODE('f', 102) RF_CODE('g', 103) RF_CODE('h', 104) RF_CODE('i', 105) RF_CODE('j', 106) RF_CODE('k', 107)
    RF_CODE('l', 108) RF_CODE('m', 109) RF_CODE('n', 110) RF_CODE('o', 111) RF_CODE('p', 112) RF_CODE('q', 113)
    RF_CODE('r', 114) RF_CODE('s', 115) RF_CODE('t', 116) RF_CODE('u', 117) RF_CODE('v', 118) RF_CODE('w', 119)
    RF_CODE('x', 120) RF_CODE('y', 121) RF_CODE('z', 122) RF_CODE('{', 123) RF_CODE('|', 124) RF_CODE('}', 125)
    RF_CODE('~', 126)
#undef RF_CODE
    return result;
}

struct rf_message {
    uint start, numbers, pending;
    bool fits;

    void begin(uint assertion_line)
    {
        uint index, size, unused;
        rf_log.InterlockedAdd(0, 1, index);
        if (assertion_line)
            rf_log.InterlockedAdd(4, 1, unused);
        rf_log.GetDimensions(size);
        fits = index < size / 640;
        start = 8 + index * 640;
        numbers = pending = 0;
        store(0, assertion_line);
    }

    void store(uint offset, uint word)
    {
        if (fits)
            rf_log.Store(start + offset, word);
    }

    void character(uint index, uint code)
    {
        pending |= code << (index % 4 * 8);
        if (index % 4 == 3 || code == 0) {
            store(8 + index / 4 * 4, pending);
            pending = 0;
        }
    }

    void number(uint type, uint low, uint high)
    {
        if (fits && numbers < 32)
            rf_log.Store3(start + 256 + numbers++ * 12, uint3(type, low, high));
    }

    /* The tests on T are constant, so only one arm is left. */
    template <typename T> void scalar(T value, uint flags)
    {
        bool is_float = (T)0.5 != (T)0 && (T)2 != (T)1, is_signed = (T)-1 < (T)0;
        uint low, high;
        if (is_float && sizeof(T) == 8) {
            asuint((double)value, low, high);
            number(RF_LOG_DOUBLE | flags, low, high);
        } else if (is_float) {
            number(RF_LOG_FLOAT | flags, asuint((float)value), 0);
        } else if (sizeof(T) == 8) {
            number((is_signed ? RF_LOG_INT : RF_LOG_UINT) | flags, (uint)value, (uint)((uint64_t)value >> 32));
        } else {
            number((is_signed ? RF_LOG_INT : RF_LOG_UINT) | flags, (uint)value, is_signed ? (uint)((int)value >> 31) : 0u);
        }
    }
};

template <typename T> struct rf_argument {
    static void put(inout rf_message message, T value)
    {
        message.scalar(value, 0);
    }
};

template <typename T, int N> struct rf_argument<vector<T, N> > {
    static void put(inout rf_message message, vector<T, N> value)
    {
        [unroll] for (int i = 0; i < N - 1; i++)
            message.scalar(value[i], RF_LOG_CONTINUES);
        message.scalar(value[N - 1], 0);
    }
};

template <typename T> void rf_put(inout rf_message message, T value)
{
    rf_argument<T>::put(message, value);
}

#define RF_MESSAGE(assertion_line, text, arguments)        \
    do {                                                   \
        rf_message rf_m;                                   \
        rf_m.begin(assertion_line);                        \
        [unroll] for (uint rf_i = 0; rf_i < 248; rf_i++) { \
            uint rf_code = rf_character(text[rf_i]);       \
            rf_m.character(rf_i, rf_code);                 \
            if (rf_code == 0)                              \
                break;                                     \
        }                                                  \
        arguments;                                         \
        rf_m.store(4, rf_m.numbers);                       \
    } while (false)

#define RF_PUT_0(text)
#define RF_PUT_1(text, a) rf_put(rf_m, a)
#define RF_PUT_2(text, a, ...) rf_put(rf_m, a); RF_PUT_1(text, __VA_ARGS__)
#define RF_PUT_3(text, a, ...) rf_put(rf_m, a); RF_PUT_2(text, __VA_ARGS__)
#define RF_PUT_4(text, a, ...) rf_put(rf_m, a); RF_PUT_3(text, __VA_ARGS__)
#define RF_PUT_5(text, a, ...) rf_put(rf_m, a); RF_PUT_4(text, __VA_ARGS__)
#define RF_PUT_6(text, a, ...) rf_put(rf_m, a); RF_PUT_5(text, __VA_ARGS__)
#define RF_PUT_7(text, a, ...) rf_put(rf_m, a); RF_PUT_6(text, __VA_ARGS__)
#define RF_PUT_8(text, a, ...) rf_put(rf_m, a); RF_PUT_7(text, __VA_ARGS__)
#define RF_FIRST(a, ...) a
#define RF_TENTH(a, b, c, d, e, f, g, h, i, j, ...) j
#define RF_PUT_ALL(...) \
    RF_TENTH(__VA_ARGS__, RF_PUT_8, RF_PUT_7, RF_PUT_6, RF_PUT_5, RF_PUT_4, RF_PUT_3, RF_PUT_2, RF_PUT_1, RF_PUT_0, 0)(__VA_ARGS__)

#define printf(...) RF_MESSAGE(0, RF_FIRST(__VA_ARGS__, 0), RF_PUT_ALL(__VA_ARGS__))

#ifdef NDEBUG
#define assert(condition)
#else
#define assert(condition)                                  \
    do {                                                   \
        if (!all(condition))                               \
            RF_MESSAGE(__LINE__, #condition "\n" __FILE__, ); \
    } while (false)
#endif

#endif
