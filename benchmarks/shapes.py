def shapes(): pass
