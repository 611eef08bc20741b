from reviewpulse_stream.cli import main

main()
