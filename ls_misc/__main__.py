from ls_misc.cli import main

main(prog_name="ls-misc")
