import gc


def main() -> None:
    gc.disable()  # until the command is loaded: imports make no garbage
    from tallytree import cli

    cli.main()


if __name__ == "__main__":
    main()
