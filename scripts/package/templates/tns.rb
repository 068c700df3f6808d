# The Homebrew formula, which `make dist` writes. It has not run under Homebrew.
class Tns < Formula
  desc "Like jq, for tensors: NumPy's answers from the command-line"
  url "@URL@"
  version "@VERSION@"
  sha256 "@SHA256@"

  depends_on "fftw"
  depends_on "libpng"
  depends_on "openblas"
  depends_on "sleef"

  uses_from_macos "libedit"
  uses_from_macos "zlib"

  def install
    system "make", "install", "PREFIX=#{prefix}", "HOMEBREW_PREFIX=#{HOMEBREW_PREFIX}",
           "BASHDIR=#{bash_completion}", "ZSHDIR=#{zsh_completion}", "FISHDIR=#{fish_completion}"
  end

  test do
    assert_equal "10\n", shell_output("#{bin}/tns 'arange(5)' | #{bin}/tns 'sum(x)'")
    assert_equal "0.5\n0.5\n", shell_output("#{bin}/tns 'softmax([1.0, 1.0])' -t")
  end
end
