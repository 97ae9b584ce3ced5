from winchain.program import main

main()
