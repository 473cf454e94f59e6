name: entrotex
display_name: entrotex
categories: [Segmentation, Image Processing]
contributions:
  commands:
    - id: entrotex.segment
      title: Segment by texture
      python_name: entrotex.napari.segmenting:SegmentWidget
    - id: entrotex.texture_map
      title: Texture map
      python_name: entrotex.napari.mapping:TextureMapWidget
  widgets:
    - command: entrotex.segment
      display_name: Segment by texture
    - command: entrotex.texture_map
      display_name: Texture map
