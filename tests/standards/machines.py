"""Simulated curves, and exports of them in the layouts of several makers."""

from itertools import zip_longest

import numpy as np


def simulated_curve(slope=600.0, peak=2000.0, slack=1.5, offset=0.0, noise=0.3, seed=0, points=600):
    """Idle travel, a straight part to 60 % of the peak, a parabola up to the peak, and the break."""
    limit = 0.6 * peak
    straight, bent = limit / slope, 2 * (peak - limit) / slope
    travel = np.linspace(0, slack + straight + 1.1 * bent, points)
    pressed = np.clip(travel - slack, 0, None)
    load = np.where(pressed < straight, slope * pressed, peak - (peak - limit) * (1 - (pressed - straight) / bent) ** 2)
    load[pressed > straight + bent] = 0.2 * peak
    return load + offset + np.random.default_rng(seed).normal(0, noise, points), travel


# Text above the data, the form of a row, the encoding.
LAYOUTS = {
    "instron": (
        "Crosshead Rate,4.00,mm/min\nMaximum Load,2000,N\n\nTime,Extension,Load,Strain 1\n(sec),(mm),(N),(mm/mm)\n",
        "{time},{mm:.4f},{n:.2f},{strain:.5f}",
        "cp1252",
    ),
    "instron_flexure": (
        "Time,Flexure strain,Flexure stress,Flexure load,Flexure extension\n(s),(%),(MPa),(kN),(mm)\n",
        '"{time}","{strain:.5f}","{time}","{kn:.5f}","{mm:.4f}"',
        "cp1252",
    ),
    "mts": (
        "File Path: C:\\Tests\\a.txt\nTest: Bend\nTest Run: Run 1\nDate: 3/4/2024 10:00:00 AM\n\n\n"
        '"Crosshead ","Load ","Time "\n"mm","kN","sec"\n',
        "-{mm:.4f},{negative_kn:.5f},{time}",
        "utf-8-sig",
    ),
    "sans": ("试样编号\tA-01\n时间(s)\t力(kN)\t位移(mm)\t变形(mm)\n", "{time}\t{kn:.5f}\t{mm:.4f}\t0", "gbk"),
    "shimadzu": ('"Time","Force","Stroke"\n"sec","N","mm"\n', '"{time}","{n:.3f}","{mm:.4f}"', "ascii"),
    "shimadzu_japanese": (
        '"時間","試験力","ストローク"\n"sec","N","mm"\n',
        '"{time}","{n:.3f}","{mm:.4f}"',
        "shift_jis",
    ),
    "zwick": (
        '"Prüfer"\t"A"\t""\n"Datum"\t44335.4\t""\n"Probenbreite"\t20.04\t"mm"\n'
        '"Prüfzeit"\t"Standardkraft"\t"Traversenweg absolut"\t"Standardweg"\n"s"\t"N"\t"mm"\t"mm"\n',
        "{time}\t{n:.3f}\t{absolute:.4f}\t{mm:.4f}",
        "cp1252",
    ),
    "a_and_d": ("試験回数,時間[sec],移動量[mm],荷重[N]\n", "1,{time},{mm:.4f},{n:.3f}", "shift_jis"),
}


def export(layout="instron", **curve):
    head, row, encoding = LAYOUTS[layout]
    rows = [
        row.format(
            time=index / 10, n=n, kn=n / 1000, negative_kn=-n / 1000, mm=mm, absolute=300 + 2 * mm, strain=mm / 50
        )
        for index, (n, mm) in enumerate(zip(*simulated_curve(**curve), strict=True))
    ]
    return (head + "\n".join(rows)).replace("\n", "\r\n").encode(encoding)


def csv_of(columns):
    """From pairs of a header and its values."""
    rows = zip(*([header, *(f"{value:.5f}" for value in values)] for header, values in columns), strict=True)
    return "\n".join(map(",".join, rows)).encode()


def side_by_side(peaks_by_label):
    """As Trapezium writes a batch. Each specimen has more readings than the one before."""
    blocks = []
    for number, (label, peak) in enumerate(peaks_by_label.items()):
        readings = zip(*simulated_curve(peak=peak, noise=0, points=100 + 30 * number), strict=True)
        rows = [f"{time},{n:.2f},{mm:.4f}" for time, (n, mm) in enumerate(readings)]
        blocks.append([f'"{label}",,', "Time,Force,Stroke", "sec,N,mm", *rows])
    return "\n".join(",,".join(row) for row in zip_longest(*blocks, fillvalue=",,")).encode()
