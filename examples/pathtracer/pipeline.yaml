# refract run --quiet pipeline.yaml shader.dxil -r Picture -o picture.png
Shaders:
  - { Stage: RayGeneration, Entry: camera }
  - { Stage: Miss, Entry: sky }
  - { Stage: Miss, Entry: sunlit }
  - { Stage: AnyHit, Entry: cutOut }
  - { Stage: Intersection, Entry: meetSphere }
  - { Stage: ClosestHit, Entry: shadeMesh }
  - { Stage: ClosestHit, Entry: shadeSphere }
  - { Stage: Callable, Entry: matte }
  - { Stage: Callable, Entry: metal }
  - { Stage: Callable, Entry: glass }
DispatchParameters: { DispatchGroupCount: [640, 320, 1] }

Buffers:
  - { Name: Picture, Format: R8G8B8A8_UNORM, OutputProps: { Width: 640, Height: 320 } }
  - Name: Settings
    Members: { eye: [0.5, 3.2, -10], target: [0, 1, 0], sun: [-0.55, 0.62, 0.35], samples: 128, bounces: 7 }
  - { Name: Square, Format: Float32, Stride: 32, File: square.obj }
  - { Name: Cube, Format: Float32, Stride: 32, File: cube.obj }
  - { Name: Torus, Format: Float32, Stride: 32, File: torus.obj }
  - { Name: Bounds, Format: Float32, Data: [-1, -1, -1, 1, 1, 1] }
  - { Name: Tiles, Format: R8G8B8A8_UNORM_SRGB, File: tiles.png }
  - { Name: Wood, Format: R8G8B8A8_UNORM_SRGB, File: wood.png }
  - { Name: Lattice, Format: R8G8B8A8_UNORM_SRGB, File: lattice.png }

DescriptorSets:
  - Resources:
      - { Name: Settings, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Picture, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Square, Kind: StructuredBuffer, HeapIndex: 10 }
      - { Name: Cube, Kind: StructuredBuffer, HeapIndex: 11 }
      - { Name: Torus, Kind: StructuredBuffer, HeapIndex: 12 }
      - { Name: Tiles, Kind: Texture2D, HeapIndex: 20 }
      - { Name: Wood, Kind: Texture2D, HeapIndex: 21 }
      - { Name: Lattice, Kind: Texture2D, HeapIndex: 22 }

AccelerationStructures:
  BLAS:
    - { Name: Square, Triangles: [{ File: square.obj }] }
    - { Name: Cube, Triangles: [{ File: cube.obj }] }
    - { Name: Torus, Triangles: [{ File: torus.obj }] }
    - { Name: Sphere, AABBs: [{ AABBBuffer: Bounds, AABBCount: 1 }] }
  TLAS:
    - Name: Scene
      Instances:
        - { BLAS: Square, Transform: [32, 0, 24, 0, 0, 1, 0, 0, -24, 0, 32, 0] }
        - { BLAS: Square, InstanceContributionToHitGroupIndex: 1, InstanceFlags: [ForceNonOpaque],
            Transform: [1.8, 0, 0, -1.9, 0, 0, 1.3, 1.3, 0.6, -1, 0, 2.2] }
        - { BLAS: Cube, InstanceContributionToHitGroupIndex: 2,
            Transform: [0.72, 0, 0.45, 2.6, 0, 0.85, 0, 0.85, -0.45, 0, 0.72, 1.2] }
        - { BLAS: Torus, InstanceContributionToHitGroupIndex: 3,
            Transform: [0.7, 0, 0, -2.1, 0, 0.7, 0, 0.266, 0, 0, 0.7, -1.2] }
        - { BLAS: Sphere, InstanceContributionToHitGroupIndex: 4, Transform: [1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0.6] }
        - { BLAS: Sphere, InstanceContributionToHitGroupIndex: 5,
            Transform: [0.6, 0, 0, 1.5, 0, 0.6, 0, 0.602, 0, 0, 0.6, -1.5] }
        - { BLAS: Sphere, InstanceContributionToHitGroupIndex: 6,
            Transform: [0.35, 0, 0, -0.3, 0, 0.35, 0, 0.35, 0, 0, 0.35, -2] }

ShaderBindingTable:
  RayGen: { ShaderName: camera }
  Miss: [{ ShaderName: sky }, { ShaderName: sunlit }]
  Callable: [{ ShaderName: matte }, { ShaderName: metal }, { ShaderName: glass }]
  HitGroup: # tint, callable, repeats, roughness; then the heap slots of the mesh and of the texture, in 8 bytes each
    - { ShaderName: meshes, LocalRootWords: [0.7, 0.7, 0.7, 0, 32.0, 0.0, 10, 0, 20, 0] }
    - { ShaderName: meshes, LocalRootWords: [1.0, 1.0, 1.0, 0, 4.0, 0.0, 10, 0, 22, 0] }
    - { ShaderName: meshes, LocalRootWords: [1.0, 1.0, 1.0, 0, 1.0, 0.0, 11, 0, 21, 0] }
    - { ShaderName: meshes, LocalRootWords: [0.3, 0.9, 0.5, 0, 4.0, 0.0, 12, 0, 20, 0] }
    - { ShaderName: spheres, LocalRootWords: [0.85, 0.85, 0.9, 1, 0.0, 0.02] }
    - { ShaderName: spheres, LocalRootWords: [0.95, 0.98, 0.98, 2] }
    - { ShaderName: spheres, LocalRootWords: [0.95, 0.65, 0.2, 1, 0.0, 0.2] }
