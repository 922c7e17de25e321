from cosift.cli.main import console

console()
