site_name: vkbench
site_description: What each texture and anti-aliasing setting costs on a Vulkan device
strict: true
# The built pages then also open from a folder, without a server.
use_directory_urls: false
hooks: [scripts/site_examples.py]

theme:
  name: material
  font: false
  icon:
    logo: material/checkerboard
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to the dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to the light theme }
extra_css: [site.css]

# Only what GitHub renders too, so that the pages stay readable in the repository.
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /examples/

nav:
  - Guides:
      - Get started: index.md
      - Choose texture formats: guides/choose-formats.md
      - Choose quality presets: guides/choose-presets.md
      - Compare shader variants: guides/compare-shaders.md
      - Compare effects: guides/compare-effects.md
      - Gate a driver: guides/gate-a-driver.md
      - Query devices: guides/query-devices.md
      - Use Python and pytest: guides/use-python.md
      - Write a suite: guides/write-a-suite.md
  - Topics:
      - Measuring:
          - Running suites: running.md
          - Suite files: suite-files.md
          - Your own shaders: shader.md
          - GPUs that you do not own: compile.md
          - Other machines: hosts.md
          - Hardware counters: counters.md
          - The live viewer: viewer.md
      - Textures:
          - Files, roles and scores: textures.md
          - Planning a set: plan.md
          - Targets and memory: targets.md
      - Results:
          - Tables, figures and reports: reports.md
          - Advice for a budget: advise.md
          - Comparing runs: compare.md
          - Nightly history: history.md
          - Bug reports: explain.md
      - Method:
          - Timing: timing.md
          - Validation: validation.md
          - Drivers and systems: drivers.md
  - Suites:
      - formats, filtering, anisotropy: suites/sampling.md
      - lookups: suites/lookups.md
      - access: suites/access.md
      - msaa: suites/msaa.md
      - scene: suites/scene.md
      - antialiasing: suites/antialiasing.md
      - gradients: suites/gradients.md
      - atlas: suites/atlas.md
      - lod: suites/lod.md
      - passes: suites/passes.md
      - mipmaps: suites/mipmaps.md
      - uploads: suites/uploads.md
      - behaviour: suites/behaviour.md
  - Reference:
      - Commands: commands.md
      - Python API: python-api.md
      - The results file: results-file.md
      - JSON fields: json.md
  - Contributing:
      - Architecture: contributing/architecture.md
      - Tests and scripts: contributing/scripts.md
      - Test drivers: contributing/test-drivers.md
      - Tolerances: contributing/tolerances.md
      - Speed targets: contributing/performance.md
      - Error rates: contributing/error-rates.md
      - Encoders: contributing/encoders.md
