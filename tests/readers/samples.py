"""Files of each format, written here from the formats' layouts. Their spectra are simulated."""

import struct
import zipfile
from io import BytesIO

import numpy as np

from instruments.readers.envi_pairs import joined

NM = np.arange(1000.0, 1640.0, 10)
WAVENUMBERS = np.linspace(10000, 4000, len(NM))
# Multiples of 2⁻¹⁰, which every number type here holds exactly.
REFLECTANCE = np.round((0.7 - 0.3 * np.exp(-(((NM - 1460) / 60) ** 2))) * 1024) / 1024


def asd(values=REFLECTANCE * 20000, white=20000.0, *, version=b"as7", kind=1, description=b"", alarms=0, splice=1300):
    dtype = "<f4" if version == b"ASD" else "<f8"
    header = bytearray(484)
    header[:8] = version + b"larch"
    struct.pack_into("<6h", header, 160, 30, 15, 9, 21, 4, 124)
    header[186] = kind
    struct.pack_into("<ffB4xH", header, 191, 1000, 10, 0 if version == b"ASD" else 2, len(values))
    struct.pack_into("<I6xH", header, 390, 34, 18875)
    struct.pack_into("<B6xHB", header, 422, alarms, 25, 4)
    struct.pack_into("<2f", header, 444, splice, 1830)
    content = bytes(header) + np.asarray(values, dtype).tobytes()
    if version == b"ASD":
        return content
    reference = np.broadcast_to(1.0 if white is None else white, len(values)).astype(dtype).tobytes()
    return content + struct.pack("<h16xH", -(white is not None), len(description)) + description + reference


def opus_parameters(**parameters):
    content = b""
    for key, value in parameters.items():
        if isinstance(value, bytes):
            kind, packed = 2, value.ljust(len(value) // 4 * 4 + 4, b"\0")
        else:
            kind, packed = (0, struct.pack("<i", value)) if isinstance(value, int) else (1, struct.pack("<d", value))
        content += struct.pack("<4sHH", key.encode(), kind, len(packed) // 2) + packed
    return content + b"END\0\0\0\0\0"


def opus_spectrum(code=0x100F, values=REFLECTANCE, body=None, **changes):
    parameters = {"DPF": 1, "NPT": len(values), "FXV": 10000.0, "LXV": 4000.0, "CSF": 1.0, "MXY": float(max(values))}
    parameters |= {"DXU": b"WN", "DAT": b"21/05/2024", "TIM": b"09:15:30.120 (GMT+8)"} | changes
    return [(code, body or np.r_[values, 99].astype("<f4").tobytes()), (code | 0x10, opus_parameters(**parameters))]


def opus(blocks=None):
    settings = opus_parameters(INS=b"MPA II", SRN=b"2593", NSS=32, RES=8.0, SNM="落叶松试样".encode("gbk"))
    blocks = [(0x20, settings), *(opus_spectrum() if blocks is None else blocks)]
    start, directory = 24 + 12 * 40, b""
    for code, content in blocks:
        directory += struct.pack("<3I", code, len(content) // 4, start)
        start += len(content)
    header = b"\n\n\xfe\xfe" + struct.pack("<d3I", 920622, 24, 40, len(blocks))
    return header + directory.ljust(480, b"\0") + b"".join(content for _code, content in blocks)


def spc(rows=(REFLECTANCE,), *, order="<", number="f4", x_type=3, y_type=129, axis=None, own_axes=None):
    exponent = -128 if number == "f4" else 2
    flags = (number == "i2") | 4 * (len(rows) > 1) | 128 * (axis is not None) | 192 * (own_axes is not None)
    version, date = 0x4B if order == "<" else 0x4C, 2024 << 20 | 5 << 16 | 21 << 11 | 9 << 6 | 15
    points = 0 if own_axes else len(NM)
    fields = flags, version, 5, exponent, points, NM[0], NM[-1], len(rows), x_type, y_type, date
    content = struct.pack(order + "BBBbIddIBB2xI", *fields).ljust(512, b"\0")
    content += b"" if axis is None else np.asarray(axis, order + "f4").tobytes()
    for trace, row in enumerate(rows):
        # A lone trace's own exponent means nothing.
        own_exponent = exponent if number == "f4" else 2 + trace if len(rows) > 1 else 77
        content += struct.pack(order + "xb14xI12x", own_exponent, len(row))
        content += np.asarray(own_axes[trace], order + "f4").tobytes() if own_axes else b""
        scale = 1 if number == "f4" else 2 ** (8 * int(number[1]) - 2 - trace)
        content += (np.asarray(row) * scale).astype(order + number).tobytes()
    return content


def old_spc(rows=(REFLECTANCE,)):
    content = struct.pack("<BBhfffBB", 4 * (len(rows) > 1), 0x4D, 1, len(NM), NM[0], NM[-1], 3, 2).ljust(224, b"\0")
    for row in rows:
        words = (divmod(int(value * 2**31) % 2**32, 2**16) for value in row)
        content += b"\0\1".ljust(32, b"\0") + b"".join(struct.pack("<HH", high, low) for high, low in words)
    return content


def spa(rows=(REFLECTANCE,), *, first_block=560, x_type=1, y_type=17):
    blocks = []
    for number, row in enumerate(rows):
        blocks.append((2, struct.pack("<4xIIIff12xI", len(row), x_type, y_type, 10000, 4000, 32).ljust(140, b"\0")))
        blocks.append((107, struct.pack("<256sI", f"scan {number}".encode(), 3_900_000_000 + number)))
        blocks.append((3, np.asarray(row, "<f4").tobytes()))
    header = b"Spectral Data File\r\n".ljust(30, b"\0") + b"larch".ljust(264, b"\0")
    header += struct.pack("<HI4x", len(blocks), 3_900_000_000)
    start = first_block
    for key, content in blocks:
        header += struct.pack("<HII6x", key, start, len(content))
        start += len(content)
    return header.ljust(first_block, b"\0") + b"".join(content for _key, content in blocks)


def foss(rows=(REFLECTANCE, REFLECTANCE / 2, REFLECTANCE / 4), deleted=(1,)):
    header = bytearray(896)
    struct.pack_into("<5H", header, 0, 2, len(rows) - len(deleted), len(deleted), 50, 2)
    struct.pack_into("<21s9s3H", header, 130, b"NIRSystems 6500", b"4711", 2, 20, 30)
    struct.pack_into("<H2f20x2f", header, 202, 1, 1000, 1200, 10, 10)
    struct.pack_into("<16s16s", header, 384, b"lignin", b"density")
    for number, row in enumerate(rows):
        sample = struct.pack("<13s2x?198xI", f"00{number}".encode(), number in deleted, 1_716_282_930)
        header += sample.ljust(256, b"\0") + np.asarray(row[:50], "<f4").tobytes().ljust(256, b"\0")
        header += struct.pack("<2f120x", 13.7 * number, 0.5)
    return bytes(header)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def procspec(descriptor="Reflection", firmware=b"NIRQuest \x01\xff&#x1;", opening=b""):
    def doubles(values):
        return "".join(f"<double>{value}</double>\n" for value in values)

    def step(pixels, y_units):
        wavelengths = '<processedWavelengths reference="../../../sourceSpectra/a.Spectrum/channelWavelengths"/>'
        units = f'<xUnits class="a.WavelengthDescriptor"/><yUnits class="a.{y_units}IntensityDescriptor"/>'
        return f"<a.Step>{pixels}{wavelengths}{units}</a.Step>"

    xml = (
        "<a.Processed><sourceSpectra><a.Spectrum><saturated>true</saturated><integrationTime>20000</integrationTime>"
        f"<pixelValues>{doubles(REFLECTANCE * 9000)}</pixelValues><channelWavelengths>{doubles(NM)}"
        "</channelWavelengths><spectrometerFirmwareVersion>@</spectrometerFirmwareVersion>"
        "<spectrometerSerialNumber>NQ51A0137</spectrometerSerialNumber></a.Spectrum></sourceSpectra><certificates>"
        + step('<processedPixels reference="../../../sourceSpectra/a.Spectrum/pixelValues"/>', "Counts")
        + step(f"<processedPixels>{doubles(REFLECTANCE * 100)}</processedPixels>", descriptor)
        + step('<processedPixels reference="../../a.Step[2]/processedPixels"/>', descriptor)
        + "</certificates></a.Processed>"
    )
    return zipped({"ps_47.xml": opening + xml.encode().replace(b"@", firmware), "OOIVersion.txt": "1"})


def columns(*arrays, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*arrays, strict=True))


def spectrasuite(body=None):
    return (
        "SpectraSuite Data File\n++++++++++++++++++++++++++++++++++++\nDate: Tue May 21 09:15:30 CST 2024\n"
        "Spectrometers: NQ51A0137\nIntegration Time (usec): 20000 (NQ51A0137)\nSpectra Averaged: 50 (NQ51A0137)\n"
        f"Number of Pixels in Processed Spectrum: {len(NM)}\n>>>>>Begin Processed Spectral Data<<<<<\n"
        f"{body or columns(NM, REFLECTANCE * 100)}>>>>>End Processed Spectral Data<<<<<\n"
    )


def oceanview(body=None, mode="Wavelengths"):
    return (
        "Data from larch.txt Node\n\nDate: Tue May 21 09:15:30 CST 2024\nSpectrometer: NQ51A0137\n"
        f"Integration Time (sec): 2.000000E-2\nScans to average: 50\nXAxis mode: {mode}\n"
        f"Number of Pixels in Spectrum: {len(NM)}\n>>>>>Begin Spectral Data<<<<<\n"
        f"{body or columns(NM, REFLECTANCE * 100)}"
    )


def asd_text(body=None):
    return (
        f"\nText conversion of header file \\data\\larch.asd\n -----------\n{chr(0) * 50}\n"
        "The instrument number was  18875/1\nSpectrum saved: 05/03/2024 at 09:15:30\nVNIR integration time : 34\n"
        "VNIR channel 1 wavelength = 1000 wavelength step = 10\nxmin = 1000 xmax= 1630\n"
        "Join between VNIR and SWIR1 was 1300 nm\nData is compared to a white reference:\n\n"
        + (body or "Wavelength\tlarch.asd\n" + columns(NM, REFLECTANCE))
    )


def nirscan(
    headings="Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)", date="2024/05/21T09:15:30"
):
    arrays = [REFLECTANCE, np.full(len(NM), 90000), REFLECTANCE * 9000][-1 - headings.count(",") :]
    return (
        "Scan Config Name:,Column 1,,,Scan Config Name:,Reference\nEnd Wavelength (nm):,1630,,,,\n"
        f"Digital Resolution:,{len(NM)},,,,\nExposure (ms):,0.635,,,,\nNum Repeats:,6,,,Num Repeats:,30\n"
        f"Data Date-Time:,{date},,,,\nSerial Number:,0061,,,,\nWavelength (nm),{headings}\n"
        + columns(NM, *arrays, separator=",")
    )


def jcamp(table=None, form="XYDATA=(X++(Y..Y))", **changes):
    labels = {"TITLE": "larch", "JCAMP-DX": "4.24 $$ remark", "DATA TYPE": "INFRARED SPECTRUM", "XUNITS": "NANOMETERS"}
    labels |= {"YUNITS": "REFLECTANCE", "FIRSTX": NM[0], "LASTX": NM[-1], "YFACTOR": 2**-10, "NPOINTS": len(NM)}
    records = "".join(f"##{label}= {value}\n" for label, value in (labels | changes).items())
    return f"{records}##{form}\n{table or compressed((REFLECTANCE * 1024).astype(int).tolist())}\n##END=\n"


def compressed(numbers, per_line=10, differences=True, repeats=True):
    def spelt(number, positive, negative):
        digits = str(abs(number))
        return (negative if number < 0 else positive)[int(digits[0])] + digits[1:]

    lines = []
    for start in range(0, len(numbers), per_line - differences):
        row = numbers[start : start + per_line]
        tokens = [spelt(number, "@ABCDEFGHI", " abcdefghi") for number in row]
        if differences:
            tokens[1:] = [spelt(step, "%JKLMNOPQR", " jklmnopqr") for step in np.diff(row).tolist()]
        runs = []
        for token in tokens:
            if repeats and runs and runs[-1][0] == token:
                runs[-1][1] += 1
            else:
                runs.append([token, 1])
        lines.append(str(start) + "".join(token + spelt(n, " STUVWXYZs", "") * (n > 1) for token, n in runs))
    return "\n".join(lines)


def mat(compress=False, **variables):
    from scipy.io import savemat

    stream = BytesIO()
    savemat(stream, variables or {"wl": NM, "X": np.array([REFLECTANCE] * 3)}, do_compression=compress)
    # The first line holds the time of writing.
    return b"MATLAB 5.0 MAT-file".ljust(116) + stream.getvalue()[116:]


def perkin_elmer(values=REFLECTANCE, x_label=b"cm-1", y_label=b"A"):
    def member(identity, type_code, content):
        return struct.pack("<hih", identity, len(content) + 2, type_code) + content

    members = [
        member(-29838, 29981, struct.pack("<dd", WAVENUMBERS[0], WAVENUMBERS[-1])),
        member(-29835, 29995, struct.pack("<i", len(values))),
        *(
            member(key, 29987, struct.pack("<h", len(text)) + text)
            for key, text in [(-29833, x_label), (-29832, y_label)]
        ),
        member(-29828, 29974, struct.pack("<i", 8 * len(values)) + values.astype("<f8").tobytes()),
        struct.pack("<hi", 121, 4) + b"logs",
    ]
    opening = b"PEPE2D constant interval DataSet file".ljust(44, b"\0")
    return opening + struct.pack("<hi", 120, sum(map(len, members))) + b"".join(members)


def envi(dtype="<f4", scale=1, more=""):
    """A library of two spectra: its header and its numbers."""
    header = (
        f"ENVI\nsamples = {len(NM)}\nlines   = 2\nbands   = 1\nheader offset = 0\nfile type = ENVI Spectral Library\n"
        f"data type = {4 if 'f' in dtype else 2}\nbyte order = {int('>' in dtype)}\nwavelength units = Micrometers\n"
        f"reflectance scale factor = {scale}\nspectra names = {{\n larch 1,\n larch 2}}\n{more}"
        "wavelength = {\n " + ",\n ".join(f"{nm / 1000:.3f}" for nm in NM) + "}\n"
    )
    return header.encode(), (np.array([REFLECTANCE, REFLECTANCE[::-1]]) * scale).astype(dtype).tobytes()


def svc(axis=NM):
    return (
        "/*** Spectra Vista SIG Data ***/\nname= a.sig\ninstrument= HI: 1234567 (HR-1024i)\n"
        "time= 7/29/2024 1:54:23 AM, 7/29/2024 1:56:04 PM\ncomm= \ndata= \n"
    ) + columns(axis, 0 * NM + 2000, 2000 * REFLECTANCE, 100 * REFLECTANCE, separator="  ")


def sed(headings=("Rad. (Ref.)", "Rad. (Target)", "Reflect. %")):
    scales = {"Rad. (Target)": 2000, "Norm. DN (Target)": 2000, "Reflect. %": 100, "Reflect. [1.0]": 1}
    values = [REFLECTANCE * scales[each] if each in scales else 0 * NM + 2000 for each in headings]
    return (
        (
            "Comment: \nVersion: 2.2\nInstrument: PSR+3500_SN1234567 [3]\nDate: 03/04/2024,03/04/2024\n"
            f"Time: 10:00:00,10:05:30\nAverages: 10,20\nChannels: {len(NM)}\nColumns [{len(values) + 1}]:\nData:\n"
        )
        + "\t".join(["Wvl", *headings])
        + "\n"
        + columns(NM, *values)
    )


BINARY = {
    "perkin elmer": perkin_elmer,
    "envi": lambda: joined(*envi()),
    "asd": asd,
    "opus": opus,
    "spc": spc,
    "old spc": old_spc,
    "spa": spa,
    "foss": foss,
    "procspec": procspec,
    "mat": mat,
    "packed mat": lambda: mat(compress=True),
}
TEXT = {
    "spectrasuite": spectrasuite,
    "oceanview": oceanview,
    "asd text": asd_text,
    "nirscan": nirscan,
    "jcamp": jcamp,
    "sed": sed,
}


def sample(kind):
    return BINARY[kind]() if kind in BINARY else TEXT[kind]().encode()
