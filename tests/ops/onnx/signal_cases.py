import numpy as np

from tests.ops.onnx.case import Case, f32, i32, i64, uniform

REAL = uniform(2, 12, 3, 1)
COMPLEX = uniform(2, 12, 3, 2)
AUDIO = uniform(2, 50, 1)
MEL = i32(10), i32(256), i32(16000), f32(60), f32(7600)
# Each radix alone and mixed, then lengths with a large prime factor.
LENGTHS = 1, 2, 3, 5, 7, 64, 400, 2 * 4 * 9 * 25 * 49, 11, 34, 1009, 100003


def exact_dft(x):
    spectrum = np.fft.fft(x[..., 0].astype(np.float64) + 1j * x[..., 1].astype(np.float64))
    return np.stack([spectrum.real, spectrum.imag], -1).astype(x.dtype)


def spectrogram(x, step, window):
    frames = np.lib.stride_tricks.sliding_window_view(x, len(window), 1)[:, ::step] * window
    spectra = np.fft.rfft(frames)
    return np.stack([spectra.real, spectra.imag], -1)


CASES = [
    *(Case("DFT", uniform(3, length, 2), expect=exact_dft) for length in LENGTHS),
    Case("DFT", uniform(2, 13, 2, dtype=np.float64), inverse=1),
    Case("DFT", uniform(2, 6, 2, dtype=np.float16), expect=exact_dft),
    Case("DFT", uniform(0, 6, 2), expect=uniform(0, 6, 2)),
    # The default axis is 1 while it is an attribute, and then -2.
    Case("DFT", REAL, opset=17),
    Case("DFT", REAL, opset=20),
    Case("DFT", COMPLEX, opset=17, axis=-2, inverse=1),
    Case("DFT", COMPLEX, i32(5), i64(1)),
    Case("DFT", REAL, i64(17), i64(0), onesided=1),
    *(Case("DFT", COMPLEX, length, i64(1), onesided=1, inverse=1) for length in (None, i64(1), i64(7), i64(31))),
    Case("DFT", COMPLEX, None, i64(-1), error="cannot be transformed"),
    Case("DFT", COMPLEX, i64(0), error="must be positive"),
    Case("DFT", uniform(2, 3), error="1 (real) or 2 (complex)"),
    Case("STFT", AUDIO, i64(7), uniform(16)),
    Case("STFT", AUDIO, i64(20), None, i64(11)),
    Case("STFT", uniform(1, 20, 2), i32(3), uniform(8), i32(8), onesided=0),
    Case("STFT", AUDIO[..., 0], i64(9), uniform(10), expect=spectrogram),
    Case("STFT", AUDIO, i64(0), uniform(16), error="the step must be positive"),
    Case("STFT", AUDIO, i64(1), uniform(51), error="1 to 50 samples"),
    Case("STFT", AUDIO, i64(1), uniform(8), i64(9), error="the window must be"),
    *(
        Case(f"{name}Window", i32(9), periodic=periodic, output_datatype=dtype)
        for name in ("Hann", "Hamming", "Blackman")
        for periodic, dtype in ((1, 1), (0, 11))
    ),
    Case("HannWindow", i64(-1), error="must not be negative"),
    Case("MelWeightMatrix", *MEL),
    Case("MelWeightMatrix", i64(20), i64(16), i64(8000), f32(0), f32(4000), output_datatype=11),
    Case("MelWeightMatrix", *MEL[:3], f32(500), f32(100), error="not a range of frequencies"),
    Case("MelWeightMatrix", i32(0), *MEL[1:], error="must be positive"),
    Case("HammingWindow", i64(4), opset=29, expect=f32([0.08, 0.54, 1, 0.54])),
    Case("HammingWindow", i64(4), opset=29, alpha=3.0, beta=1.0, expect=f32([2, 3, 4, 3])),
]
