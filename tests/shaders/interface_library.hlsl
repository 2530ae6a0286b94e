// dxc -T lib_6_6 interface_library.hlsl -Fo interface_library.dxil
// Implementations of an interface with one method, float2 -> float2.
struct Affine {
    float scale;
    double bias;
    float2 shift;
    bool swaps;
};

export float2 affine(Affine self, float2 p) {
    return (self.swaps ? p.yx : p) * self.scale + self.shift + (float)self.bias;
}

export float2 lookup(uint slot, uint row, float2 p) {
    Texture2D<float4> image = ResourceDescriptorHeap[NonUniformResourceIndex(slot)];
    return image[uint2(p.x, row)].xy;
}

float twice(float x);

export float2 doubled(float2 p) {
    return float2(twice(p.x), twice(p.y));
}
