from vkbench.cli import main

main()
