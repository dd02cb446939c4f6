from firedamp_edge.esp32.app import main

main()
