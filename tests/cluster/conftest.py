def pytest_addoption(parser):
    parser.addoption("--kubeconfig", help="The cluster that scenario.py deploys to. No other is ever used.")
    parser.addoption("--images", help="The images' names, with {} for coordinator, models, simulation and so on.")
