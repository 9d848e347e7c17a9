from accounts.datasets import Dataset

DATASETS: dict[str, Dataset] = {}
