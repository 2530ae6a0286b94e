# refract run pipeline.yaml -r Picture -o gem.png
Shaders:
  - { Stage: Compute, Entry: main, File: shader.dxil }
DispatchParameters:
  DispatchGroupCount: [ 160, 80, 1 ]
Buffers:
  - Name: Scene
    Members:
      eye: [ 1.3, 1.75, -6.2 ]
      sun: [ 0.14, 0, 1 ]
      dispersion: 0.07
      samples: 24
  - Name: Picture
    Format: R8G8B8A8_UNORM
    OutputProps: { Width: 1280, Height: 640 }
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Picture, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
