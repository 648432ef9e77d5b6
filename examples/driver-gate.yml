# A GitHub Actions workflow. Save it as .github/workflows/vkbench.yml in the driver's repository.
# It builds Mesa's RADV. For another driver, change the two build commands and the path of the manifest.
name: vkbench
on: pull_request

jobs:
  gate:
    # The runner needs the GPU, the driver's build tools and vkbench. It must run nothing else at the same time.
    runs-on: [self-hosted, gpu]
    env:
      VK_DRIVER_FILES: ${{ github.workspace }}/build/src/amd/vulkan/radeon_devenv_icd.x86_64.json
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Build the base
        run: git checkout HEAD^ && meson setup build -Dvulkan-drivers=amd -Dgallium-drivers= && ninja -C build
      - name: Record the base
        run: vkbench run --quick -o runs/base.json || [ $? = 1 ]
      - name: Build the change
        run: git checkout "$GITHUB_SHA" && ninja -C build
      - name: Gate the change
        run: vkbench run --quick -o runs/new.json --against runs/base.json --fail-on-regression --fail-on-slower 25
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: |
          vkbench report runs/base.json runs/new.json -o runs/report.html
          vkbench compare runs/base.json runs/new.json --fail-on-regression --fail-on-slower 25 \
              --markdown --junit runs/junit.xml >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: vkbench
          path: runs
