from fumehood.launcher import main

main()
