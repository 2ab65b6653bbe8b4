site_name: renyi-isa
strict: true
use_directory_urls: false # so that the site also opens from a folder
validation:
  omitted_files: warn
  anchors: warn
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
theme:
  name: readthedocs
  highlightjs: false # which would load from another host
  navigation_depth: 2
extra_css: [style.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            extensions: ["docs/hooks.py:PlainTypes"]
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Tutorials:
      - An EEG: tutorials/eeg.md
      - A table: tutorials/table.md
      - A drift: tutorials/drift.md
  - How to separate:
      - how-to/separation.md
      - how-to/functional.md
      - how-to/recordings.md
      - how-to/streams.md
      - how-to/eeg.md
      - how-to/rooms.md
      - how-to/joint.md
      - how-to/plots.md
      - how-to/own-objective.md
  - How to group and select:
      - how-to/feature-groups.md
      - how-to/feature-selection.md
  - How to measure dependence:
      - how-to/estimation.md
      - how-to/choosing-an-estimator.md
      - how-to/independence-tests.md
      - how-to/repeated-measures.md
      - how-to/time-series.md
      - how-to/drift.md
      - how-to/higher-order.md
      - how-to/losses.md
      - how-to/own-estimator.md
  - Reference:
      - reference/api.md
      - reference/isa.md
      - reference/estimators.md
      - reference/command-line.md
      - reference/files.md
      - reference/method.md
      - reference/estimator-theory.md
      - reference/performance.md
      - reference/limits.md
      - reference/architecture.md
