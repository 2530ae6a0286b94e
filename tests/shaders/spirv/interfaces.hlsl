// dxc -T lib_6_3 -Fo interfaces.dxil interfaces.hlsl
struct Triple { uint3 words; };
struct Pair { uint2 words; };
struct Longer { uint4 words; };

[shader("miss")] void miss(inout Triple p) {}
[shader("callable")] void callable(inout Triple p) {}
[shader("closesthit")] void hit_pair(inout Triple p, Pair a) { p.words.xy = a.words; }
[shader("closesthit")] void hit_triple(inout Triple p, Triple a) { p = a; }
[shader("intersection")] void report_pair() { Pair a = {1, 2}; ReportHit(1, 0, a); }
[shader("intersection")] void report_longer() { Longer a = {1, 2, 3, 4}; ReportHit(1, 0, a); }
