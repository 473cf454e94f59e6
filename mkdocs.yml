site_name: entrotex
site_description: Texture recognition and analysis by non-additive entropy
theme:
  name: readthedocs
  highlightjs: false # The theme would load it from another site.
extra_css: [tables.css]
nav:
  - Start:
      - Overview: index.md
      - Installing: install.md
  - The four jobs:
      - Classifying images: classifying.md
      - Segmenting: segmenting.md
      - Finding defects: defects.md
      - Measuring regions: regions.md
  - Worked examples:
      - "Classifying: coffee diseases": example-naming.md
      - "Segmenting: a leaf's lesions": example-locating.md
      - "Defects: a pitted ball screw": example-defects.md
      - "Measuring: lesions' texture": example-measuring.md
  - More guides:
      - Counting and measuring objects: objects.md
      - Mapping texture: mapping.md
      - A radiomics study: radiomics.md
      - Finding a pattern's period: periods.md
      - Serving a model: serving.md
      - Using several machines: cluster.md
  - "Reference: models":
      - Classifiers: classifying-reference.md
      - Segmenters: segmenting-reference.md
      - Detectors: defects-reference.md
      - How a model treats new images: models.md
      - Recipes: recipes.md
  - "Reference: features":
      - Formulas and conventions: formulas.md
      - Texture families: families.md
      - Shape and peaks: shape.md
      - Filters: filters.md
      - Coming from PyRadiomics: pyradiomics.md
      - Coming from other tools: migrating.md
  - "Reference: files":
      - Image formats: files.md
      - Masks and labels: masks.md
      - Folders and tables: tables.md
      - PET in SUV: pet.md
      - Output files: outputs.md
      - Limits: limits.md
  - "Reference: programs":
      - Python: reference.md
      - Machine settings: settings.md
      - Architecture: architecture.md
  - Measurements:
      - Accuracy: accuracy.md
      - Speed: speed.md
      - The two papers: papers.md
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
