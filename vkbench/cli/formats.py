def formats() -> None:
    pass
