# For Linux on x86-64. conda-forge has no current TensorFlow for Windows or macOS: use uv there.
name: seqviz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10
  - tensorflow=2.19
  - keras>=3.12,!=3.16.0 # 3.16.0 drops the mask after a recurrent layer
  - transformers>=5
  - numpy>=1.26
  - matplotlib-base>=3.8
  - ipywidgets>=7.7
  - jupyterlab>=4.2
  - nbval>=0.11
  - pip
  - pip:
      - --editable .
