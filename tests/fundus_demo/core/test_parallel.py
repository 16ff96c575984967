import pytest

from fundus_demo.core import parallel

V1 = "cpu,cpuacct/cpu.cfs_{}_us"


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/job/step", {"job/cpu.max": "400000 100000\n", "job/step/cpu.max": "max 100000\n"}, [4]),
        ("5:memory:/\n4:cpu,cpuacct:/docker/1f", {V1.format("quota"): "50000", V1.format("period"): "100000"}, [1]),
        ("4:cpu,cpuacct:/", {V1.format("quota"): "-1\n", V1.format("period"): "100000\n"}, []),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, quotas):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": text for n, text in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(parallel.cpu_quotas(tmp_path)) == quotas


def test_the_quota_bounds_the_cores(tmp_path, monkeypatch):
    assert list(parallel.cpu_quotas(tmp_path)) == []
    monkeypatch.setattr(parallel.os, "process_cpu_count", lambda: 64)
    for quotas, cores in (([], 64), ([8, 3], 3), ([100], 64)):
        monkeypatch.setattr(parallel, "cpu_quotas", lambda _, quotas=quotas: quotas)
        assert parallel.usable_cores() == cores
