// For N in 5, 37 and 510: dxc -T lib_6_9 -DN=$N -enable-16bit-types -Fo lengths_$N.dxil lengths.hlsl
// and with -DN=37 -Od, lengths_37_unoptimized.dxil. tests/cli/results/test_vectors.py computes the same.
typedef vector<int, N> V;
ByteAddressBuffer In : register(t0);
RWStructuredBuffer<V> Out : register(u0);

#define ENTRY(name) [shader("compute")] [numthreads(3, 1, 1)] void name(uint id : SV_DispatchThreadID)

V row(uint i) { return In.Load<V>(4 * N * i); }

// Phis that trade places, in a loop that the threads leave at different times; and a splat that outlives it.
ENTRY(phis) {
    V a = row(id), b = row(id + 1), c = 0, last;
    int i = 0;
    [loop] do {
        last = a[1] + i;
        V old = a;
        a = b;
        b = old;
        [branch] if (i & 1) c += a * last;
    } while (++i < id + 2);
    Out[3 * id] = a - 2 * b;
    Out[3 * id + 1] = c;
    Out[3 * id + 2] = last;
}

// Values that are changed, or whose variables are handed on, while older ones are still needed.
ENTRY(lifetimes) {
    V a = row(id), b = a * a + 1, c = b;
    c[0] = 7;
    c[N - 1] = b[2];
    V d = (c ^ a) + b, e = d * d - c;
    Out[3 * id] = e + d;
    V seen = Out[3 * id];
    Out[3 * id] = b;
    Out[3 * id + 1] = seen - e * 3;
    [unroll] for (int i = 0; i < 6; i++) e = (e >> 3) + (e & c);
    Out[3 * id + 2] = e;
}

struct Pair { int16_t tag; V first, second; };
groupshared V shared_rows[3];
static V total = 5;

[noinline] V blend(V x, Pair pair, inout V count) {
    count += 1;
    x[1] = pair.tag;
    return x * pair.first - pair.second;
}

ENTRY(calls) {
    shared_rows[id] = row(id);
    GroupMemoryBarrierWithGroupSync();
    V x = shared_rows[(id + 1) % 3];
    Pair pair = { int16_t(id), row(3), x + 1 };
    V once = blend(x, pair, total);
    Out[3 * id] = blend(once, pair, total) + x;
    Out[3 * id + 1] = blend(4, pair, total);
    total[id] = -1;
    Out[3 * id + 2] = total;
}

// Other types, shorter vectors, and loads that leave the buffer or whose offsets would wrap.
ENTRY(conversions) {
    V a = row(id);
    vector<int64_t, N> wide = (vector<int64_t, N>)a << 33;
    vector<half, N> small = (vector<half, N>)(a & 3);
    vector<bool, N> odd = a & 1;
    Out[3 * id] = (V)(wide >> 31) + (V)countbits((vector<uint64_t, N>)wide) + select(odd, (V)(small * 2), (V)-1);
    vector<int, N - 2> most = (vector<int, N - 2>)(a * 2);
    int3 few = (int3)(a + 1);
    vector<float, N> real = (vector<float, N>)(a & 15);
    Out[3 * id + 1] = most[N - 3 - id] + few.z + int(dot(real, real + 1)) + 2 * any(a == 0x7fffffff) + all(a | 1);
    uint status;
    V edge = In.Load<V>(id == 2 ? -16 : 4 * (3 * N + 2 * id), status);
    Out[3 * id + 2] = edge + (id == 0 && CheckAccessFullyMapped(status));
}

ENTRY(waves) {
    V a = row(id), same = row(0);
    same[N - 1] += id == 1;
    Out[3 * id] = WaveActiveSum(a) - WavePrefixSum(a) * 2;
    Out[3 * id + 1] = WaveReadLaneAt(a, 2 - id) + (V)WaveActiveAllEqual(same);
    Out[3 * id + 2] = WaveMatch(same).x;
}
