def shapes():
    pass
