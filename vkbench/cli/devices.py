def devices() -> None:
    pass
