"""The words under which labs keep their columns, for every kind of import and whatever the user's language.

Compare them by `header_key`. Under each key, an earlier word is the likelier one.
"""

import re
from itertools import product

_NUMBERED = ("", "id", "code", "no", "nr", "num", "number", "编号", "编码", "号")
_NAMED = ("name", "label", "名称", "名")


def _spelt(nouns: str, endings: tuple[str, ...] = _NUMBERED) -> tuple[str, ...]:
    return tuple(f"{noun} {ending}".strip() for noun, ending in product(nouns.split(", "), endings))


_SPECIMEN = "specimen, spécimen, espécimen, especimen, 试样, 试件, 标本, sample, 样品, 样本, probe"
_TREE = "tree, stem, 样木, 样树, 树, 树木, 树株, 单株, 植株, 株"
_SITE = "site, plot, stand, 采集地, 产地, 样地, 林分"
_SPECIES = "species, tree species, wood species, taxon, latin, scientific, sp, sp1, 树种, 物种, 材种, 学名"
_POINT = "point, scan point, spot, scan spot, 扫描点, 扫描点位, 测点, 测量点, 测量点位, 采样点, 采样点位, 点, 点位"
_STATE = ("state", "moisture state", "specimen state", "状态", "含水状态")

CODE = ("编号", "代码", "id", "no")
ROW_NUMBER = ("序号", "序", "行号", "row", "rowno", "index", "serial", "serialno", "sn", "nr", "no", "item")
# Words that a form adds to a header without changing what it means.
FILLERS = re.compile(
    r"^(?:试样|试件|样品|木材)的?|试验时|测试时|实测|测定|平均|(?<=..)(?:尺寸|值)$"
    r"|\b(?:specimen|sample|wood|measured|actual|mean|average|avg|at test|of|the)\b\.?",
    re.IGNORECASE,
)

# These only suggest a meaning, which serves beside spectra, where no list of columns is expected.
HINTS: dict[str, tuple[str, ...]] = {
    "specimen": (*_spelt(_SPECIMEN, _NAMED), "id", "code", "编号", "name", "名称"),
    "tree": (
        *_spelt(_TREE, _NAMED),
        *_spelt("group, board, individual, 组, 分组, 组别, 分组别, 板, 板材", _NUMBERED + _NAMED),
    ),
    "site": (*_spelt(_SITE, _NAMED), *_spelt("location, 地点", _NUMBERED + _NAMED)),
    "species": ("种类",),
    "state": ("condition", "conditioning", "drying step", "drying stage", "step", "stage", "干燥阶段", "阶段"),
    "point": (*_spelt(_POINT, _NAMED), "rep", "replicate", "重复", "重复号", "重复次数"),
}

# Of the attributes that come with Xylolab, by their keys.
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "clone": _spelt("clone, 无性系", _NUMBERED + _NAMED),
    "family": _spelt("family, 家系", _NUMBERED + _NAMED),
    "provenance": _spelt("provenance, seed source, 种源", _NUMBERED + _NAMED),
    "block": _spelt("block, 区组"),
    "treatment": _spelt("treatment, 处理", (*_NUMBERED, *_NAMED, "方式")),
    "ring": (*_spelt("ring, growth ring, annual ring, 年轮, 生长轮", (*_NUMBERED, "序号")), "ring from pith"),
    "distance_from_pith": (
        *("distance from pith", "distance from the pith", "distance to pith", "distance to the pith", "pith distance"),
        *(
            "dist from pith",
            "dist pith",
            "radial distance",
            "距髓心距离",
            "距髓心的距离",
            "距髓心",
            "髓心距",
            "髓心距离",
        ),
        *("离髓心距离", "径向距离"),
    ),
}

ALIASES: dict[str, tuple[str, ...]] = {
    "specimen": _spelt(_SPECIMEN),
    "tree": _spelt(_TREE),
    "log": _spelt("log, 试材段, 木段, 原木"),
    "strip": _spelt("strip, 试条"),
    "site": _spelt(_SITE),
    "species": _spelt(_SPECIES, _NUMBERED + _NAMED),
    "point": _spelt(_POINT),
    "split": (
        *("split", "set", "subset", "partition", "fold", "train", "train test", "cal val", "usage"),
        *("数据集", "样本集", "集合", "划分", "分集"),
    ),
    "instrument": ("instrument", "spectrometer", "仪器", "光谱仪"),
    "excluded": ("excluded", "excluded because", "排除原因"),
    "batch": ("批次", "批号"),
    "state": _STATE,
    "notes": ("备注", "note", "remark", "remarks", "comment", "comments"),
    "species.name": ("拉丁名", "拉丁学名", "学名", "species", "scientific name"),
    "chinese_name": ("中文名", "中文名称", "树种"),
    "wood_type": ("材类", "针阔叶", "类别", "type"),
    "place": ("地点", "位置", "location"),
    "latitude": ("纬度",),
    "longitude": ("经度",),
    "altitude_m": ("海拔", "elevation"),
    "age_years": ("树龄",),
    "tree.diameter_cm": ("胸径", "dbh", "diameter"),
    "log.diameter_cm": ("直径", "小头直径"),
    "tree.height_m": ("树高", "tree height"),
    "height_m": ("离地高度", "取样高度", "树干高度"),
    "felled_on": ("采伐日期", "伐倒日期", "日期", "date"),
    "cut_on": ("加工日期", "日期", "date"),
    "length_m": ("长度",),
    "position": ("位置", "部位", "径向位置"),
    "purpose": ("用途", "试验项目"),
    "length_mm": ("长度", "长"),
    "width_mm": ("宽度", "宽"),
    "thickness_mm": ("厚度", "厚"),
    "height_mm": ("高",),
    "defects": ("缺陷",),
    "conditioning": ("含水率调整", "调湿", "平衡处理"),
    "storage_place": ("存放位置", "存放地点", "storage"),
    "is_intact": ("完好", "是否完好"),
    "at": ("时间",),
    "moisture_pct": ("含水率", "moisture", "mc"),
    "temperature_c": ("温度",),
    "scanpoint.code": _spelt(_POINT),
    "state.code": _STATE,
    "face": (
        *(
            f"{verb} {noun}".strip()
            for verb in ("", "scan", "scanned")
            for noun in ("face", "surface", "section", "side")
        ),
        *("切面", "扫描面", "测量面", "表面", "面"),
    ),
    "along_pct": ("纵向位置",),
    "across_pct": ("横向位置",),
    "key": ("键", "标识"),
    "property.name": ("名称", "性质"),
    "property": ("性质", "指标"),
    "unit": ("单位",),
    "value": ("数值", "测定值", "值"),
    "value_at_12": ("含水率12%时的值", "12%含水率值"),
    "source": ("来源",),
    "method": ("方法", "标准", "试验方法", "standard", "试验标准", "执行标准", "检测依据", "试验依据", "test method"),
    "tested_on": (
        "试验日期",
        "日期",
        "date",
        "test date",
        "测试日期",
        "检测日期",
        "测定日期",
        "实验日期",
        "date of test",
    ),
    "invalid_reason": ("无效原因", "作废原因"),
    "confirmed": ("已确认",),
    "max_load_n": (
        *map(
            "".join,
            product(("最大", "破坏", "最大破坏", "极限", "峰值", "断裂"), ("载荷", "荷载", "负荷", "力", "试验力")),
        ),
        *_spelt("max, maximum, peak, ultimate, failure, breaking", ("load", "force")),
        *("pmax", "fmax", "load at failure", "load at break"),
    ),
    "span_mm": ("支座间距", "跨度", "支座跨距", "支点间距", "支距", "support span", "span length", "test span"),
    "mass_g": (
        "湿重",
        "气干质量",
        "气干重",
        "湿质量",
        "烘前质量",
        "鲜重",
        "wet mass",
        "mass",
        "wet weight",
        "green mass",
    ),
    "dry_mass_g": (
        "绝干质量",
        "绝干重",
        "全干重",
        "烘干质量",
        "烘后质量",
        "干重",
        "dry mass",
        "dry weight",
        "oven-dry weight",
    ),
    "bending_strength": ("mor", "modulus of rupture", "静曲强度", "弯曲强度", "flexural strength"),
    "bending_modulus": ("moe", "modulus of elasticity", "弹性模量", "flexural modulus"),
    "compression_parallel": ("抗压强度", "compressive strength", "compression strength"),
    "tension_parallel": ("抗拉强度", "tensile strength"),
    "moisture_content": ("moisture", "mc"),
}

# In a sheet of records, these name a column only where no other header does. "result" is a test's first result.
WEAK_ALIASES: dict[str, tuple[str, ...]] = {
    "width_mm": ("w", "breadth"),
    "height_mm": ("厚度", "厚", "thickness", "depth", "t", "d"),
    "max_load_n": ("载荷", "荷载", "负荷", "load", "force", "f"),
    "mass_g": ("质量", "重量", "weight"),
    "deflection_mm": ("挠度", "变形", "deflection"),
    "energy_j": ("冲击功", "冲击能量", "energy"),
    "result": (
        "强度",
        "抗剪强度",
        "密度",
        "硬度",
        "结果",
        "strength",
        "shear strength",
        "density",
        "hardness",
        "result",
    ),
}

CHOICES: dict[str, tuple[str, ...]] = {
    "hardwood": ("阔叶树材", "阔叶材", "阔叶"),
    "softwood": ("针叶树材", "针叶材", "针叶"),
    "radial": ("径切面", "径面", "径向", "r"),
    "tangential": ("弦切面", "弦面", "弦向", "t"),
    "cross": ("横切面", "端面", "end", "c"),
}
