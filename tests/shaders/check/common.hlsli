// What pipeline.yaml binds. Each shader here is faulty, and is its own corrected twin with FIXED defined. A line that
// a finding must name ends in "<- kind". Shaders named sound_* have no fault.
StructuredBuffer<uint> In : register(t0); // 0, 1, 2... 255
Texture2D<float> Picture : register(t1);  // 4 x 4
StructuredBuffer<uint> Tables[4] : register(t2); // only the first two are bound
RWStructuredBuffer<uint> Out : register(u0);     // 256 words each, of zeros
globallycoherent RWStructuredBuffer<uint> Flags : register(u1);
globallycoherent RWStructuredBuffer<uint> Values : register(u2);
RWStructuredBuffer<uint> Scratch : register(u3);
RWByteAddressBuffer Bytes : register(u4);
RWTexture2D<float> Canvas : register(u5); // 16 x 16
SamplerState Linear : register(s0);

#define GROUP 64 // there are four groups
#define MAIN [numthreads(GROUP, 1, 1)] void main(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex, uint group : SV_GroupID)
