// Functions of every kind for tests/cli/python/test_python_functions.py, which says how to remake the files beside this.
typedef float3 Colour;
enum Mode { ADD, MULTIPLY };

float luminance(Colour c) { return dot(c, float3(0.25, 0.5, 0.125)); }
float2 transform(float2x3 m, float3 v, float scale = 2) { return mul(m, v) * scale; }
bool divide(uint a, out uint quotient, uint b, inout int calls) {
    calls++;
    quotient = b ? a / b : 0;
    return b != 0;
}

int which(float x) { return 1; }
int which(float3 x) { return 3; }
int which(int x) { return -1; }
int which(uint x) { return -2; }
int which(double x) { return 8; }

namespace scene {
struct Base { double weight; bool on; };
struct Lamp : Base {
    row_major int2x2 turn;
    struct { uint low : 4; uint high : 12; } bits;
    Colour colours[2];
    Mode mode;
};
Lamp brighten(Lamp lamp, float by) {
    lamp.colours[1] = lamp.mode == ADD ? lamp.colours[1] + by : lamp.colours[1] * by;
    lamp.turn = transpose(lamp.turn);
    lamp.on = !lamp.on;
    lamp.bits.high += lamp.bits.low;
    lamp.weight *= 2;
    return lamp;
}
}

struct Random {
    uint state;
    uint next() { return state = state * 1664525 + 1013904223; }
    static uint seed(uint x) { return x ^ 61; }
};

template <typename T, int N> struct Box { T items[N]; };
template <typename T, int N> T total(Box<T, N> box) {
    T sum = 0;
    for (int i = 0; i < N; i++)
        sum += box.items[i];
    return sum;
}

cbuffer Settings { float gain; };
float fetch(Texture2D<float> image, uint2 at) { return image[at] * gain; }

uint race(uint i, RWStructuredBuffer<uint> counts) { return counts[0] += i; }
void opaque(inout RayQuery<0> query) {}
