// dxc -T vs_6_1 -E vertex -Fo stages.vertex.dxil
// dxc -T vs_6_1 -E routed -Fo stages.routed.dxil
// dxc -T vs_6_1 -E layered -Fo stages.layered.dxil
// dxc -T gs_6_1 -E geometry -Fo stages.geometry.dxil
// dxc -T hs_6_1 -E hull -Fo stages.hull.dxil
// dxc -T ds_6_1 -E domain -Fo stages.domain.dxil
// dxc -T ms_6_5 -E mesh -Fo stages.mesh.dxil
// dxc -T ps_6_1 -E pixel -Fo stages.pixel.dxil
// dxc -T ps_6_1 -E route -Fo stages.route.dxil
// dxc -T ps_6_5 -E after_mesh -Fo stages.after_mesh.dxil
// dxc -T ps_6_1 -E colours -Fo stages.colours.dxil
// One triangle covers the viewport. The vertex, domain and geometry shaders give 10 + their view as SEEN.
struct Vertex { float4 position : SV_Position; uint seen : SEEN; };
struct Targets { uint4 first : SV_Target0, second : SV_Target1; };

Vertex corner(uint i, uint view) {
  Vertex v = { float4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1), 10 + view };
  return v;
}

Vertex vertex(uint i : SV_VertexID, uint view : SV_ViewID) { return corner(i, view); }

Vertex routed(uint i : SV_VertexID, uint view : SV_ViewID, out uint viewport : SV_ViewportArrayIndex) {
  viewport = 1;
  return corner(i, view);
}

Vertex layered(uint i : SV_VertexID, out uint layer : SV_RenderTargetArrayIndex) {
  layer = 1;
  return corner(i, 0);
}

[maxvertexcount(3)] void geometry(triangle Vertex given[3], uint view : SV_ViewID, inout TriangleStream<Vertex> strip) {
  for (uint i = 0; i < 3; i++)
    strip.Append(corner(i, view));
}

// The domain shader declares only the first of the control point's rows.
struct Point { float4 position : POSITION, spare : SPARE; };
struct ShortPoint { float4 position : POSITION; };
struct Patch { float edges[3] : SV_TessFactor, inside : SV_InsideTessFactor; uint ten : TEN; };

Patch patch() {
  Patch p = { 1, 1, 1, 1, 10 };
  return p;
}

[domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)] [patchconstantfunc("patch")]
Point hull(InputPatch<Vertex, 3> given, uint i : SV_OutputControlPointID) {
  Point p = { given[i].position, (float4)7 };
  return p;
}

[domain("tri")] Vertex domain(Patch p, float3 at : SV_DomainLocation, OutputPatch<ShortPoint, 3> points, uint view : SV_ViewID) {
  Vertex v = { at.x * points[0].position + at.y * points[1].position + at.z * points[2].position, p.ten + view };
  return v;
}

struct MeshVertex { float4 position : SV_Position; uint2 pair : PAIR; uint seen : SEEN; };
struct Face { uint mark : MARK3; };

[numthreads(3, 1, 1)] [outputtopology("triangle")]
void mesh(uint i : SV_GroupIndex, out vertices MeshVertex corners[3], out indices uint3 triangles[1],
          out primitives Face faces[1]) {
  SetMeshOutputCounts(3, 1);
  MeshVertex v = { corner(i, 0).position, uint2(41, 42), 40 };
  corners[i] = v;
  if (i == 0) {
    triangles[0] = uint3(0, 1, 2);
    faces[0].mark = 43;
  }
}

Targets both(uint4 value) {
  Targets t = { value, value };
  return t;
}

Targets pixel(Vertex v, uint view : SV_ViewID) { return both(uint4(v.seen, 20 + view, 0, 0)); }

Targets route(Vertex v, uint viewport : SV_ViewportArrayIndex, uint view : SV_ViewID) {
  return both(uint4(v.seen, 20 + view, viewport, 0));
}

Targets after_mesh(uint mark : mark3, uint seen : SEEN, uint2 pair : PAIR) {
  return both(uint4(seen, pair, mark));
}

void colours(Vertex v, out uint4 targets[2] : SV_Target) {
  targets[v.seen - 10] = uint4(1, 2, 3, 4);
  targets[11 - v.seen] = uint4(5, 6, 7, 8);
}
